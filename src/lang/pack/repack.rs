//! Rewriting rows for a wider layout.

use std::sync::Arc;

use super::bits;
use super::layout::{Form, Layout};
use crate::model::packing::Repack;

/// A run of at most 64 bits that keeps its value.
struct Move {
    from: usize,
    to: usize,
    width: usize,
}

pub fn between(old: Arc<Layout>, new: Arc<Layout>) -> Repack {
    let mut moves = Vec::new();
    if plan(&old, 0, &new, 0, &mut moves).is_none() {
        return Box::new(move |from, to| {
            new.encode(&old.decode(from, 0), None, to, 0)
                .expect("a wider layout fits the old rows");
        });
    }
    Box::new(move |old, new| {
        for &Move { from, to, width } in &moves {
            bits::set(new, to, width, bits::get(old, from, width));
        }
    })
}

/// Lists where each run of bits goes. Gives `None` if some part changes its form.
fn plan(old: &Layout, from: usize, new: &Layout, to: usize, moves: &mut Vec<Move>) -> Option<()> {
    match (&old.form, &new.form) {
        (Form::Nothing | Form::Slot(_) | Form::Whole(_), _) => add(moves, from, to, old.bits),
        (Form::Record(old), Form::Record(new)) => {
            for ((old_offset, old), (new_offset, new)) in old.iter().zip(new) {
                plan(old, from + old_offset, new, to + new_offset, moves)?;
            }
        }
        (Form::List(old), Form::List(new)) => {
            add(moves, from, to, old.length.width);
            for index in 0..old.capacity {
                let (from, to) = (old.element_at(from, index), new.element_at(to, index));
                plan(&old.element, from, &new.element, to, moves)?;
            }
        }
        (Form::Table(old), Form::Table(new))
            if old.presence == old.keys.len() || new.presence == 0 =>
        {
            let places: Vec<_> =
                old.keys.iter().map(|key| new.position(key)).collect::<Option<_>>()?;
            for (index, place) in places.iter().enumerate().take(old.presence) {
                add(moves, from + index, to + place, 1);
            }
            for (index, &place) in places.iter().enumerate() {
                plan(
                    &old.entry,
                    old.entry_at(from, index),
                    &new.entry,
                    new.entry_at(to, place),
                    moves,
                )?;
            }
        }
        _ => return None,
    }
    Some(())
}

fn add(moves: &mut Vec<Move>, from: usize, to: usize, width: usize) {
    match moves.last_mut() {
        _ if width == 0 => {}
        Some(last)
            if (last.from + last.width, last.to + last.width) == (from, to)
                && last.width + width <= 64 =>
        {
            last.width += width;
        }
        _ => moves.push(Move { from, to, width }),
    }
}
