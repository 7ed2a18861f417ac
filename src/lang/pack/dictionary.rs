//! The values that one slot of a row has held, each with a code that fits the slot.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;

use super::bits::width_for;
use crate::lang::value::Value;

/// Its size is fixed until the rows widen, so lookups need no lock. They are by far the most
/// frequent thing that workers share, and a sharded map's read locks would make them take turns.
pub struct Dictionary {
    pub width: usize,
    /// Shared with the dictionary that this one widened, which is no longer added to.
    values: Arc<boxcar::Vec<Value>>,
    /// An open-addressing table of codes, each plus one.
    index: Box<[AtomicU32]>,
    /// Holding this is also the right to add a value.
    refused: Mutex<HashSet<Value>>,
}

impl Dictionary {
    pub fn new(capacity: usize) -> Dictionary {
        let width = width_for(capacity);
        let index = (0..2_usize << width).map(|_| AtomicU32::new(0)).collect();
        Dictionary { width, values: Arc::default(), index, refused: Mutex::default() }
    }

    #[inline]
    pub fn value(&self, code: u64) -> &Value {
        &self.values[code as usize]
    }

    /// The code of `value`. If there is no room for it, it is kept for [`widened`](Self::widened).
    #[inline]
    pub fn code(&self, value: &Value) -> Option<u64> {
        self.find(value).ok().or_else(|| self.add(value))
    }

    /// A dictionary with the same codes, and room for the values that were refused. Only if it
    /// `is_copy` may this one still be added to.
    pub fn widened(&self, is_copy: bool) -> Dictionary {
        let refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        let mut widened = Dictionary::new(self.values.count() + refused.len());
        widened.values =
            if is_copy { Arc::new((*self.values).clone()) } else { self.values.clone() };
        for (code, value) in widened.values.iter() {
            if let Err(place) = widened.find(value) {
                widened.index[place].store(code as u32 + 1, Ordering::Relaxed);
            }
        }
        refused.iter().for_each(|value| _ = widened.add(value));
        widened
    }

    /// The code of `value`, or else its free place in the index.
    #[inline]
    fn find(&self, value: &Value) -> Result<u64, usize> {
        let mut place = foldhash::fast::FixedState::default().hash_one(value) as usize;
        loop {
            place &= self.index.len() - 1;
            let code =
                u64::from(self.index[place].load(Ordering::Acquire)).checked_sub(1).ok_or(place)?;
            if self.value(code) == value {
                return Ok(code);
            }
            place += 1;
        }
    }

    #[cold]
    fn add(&self, value: &Value) -> Option<u64> {
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        let place = match self.find(value) {
            Ok(code) => return Some(code),
            Err(place) => place,
        };
        if self.values.count() == 1 << self.width {
            refused.insert(value.clone());
            return None;
        }
        let code = self.values.push(value.clone());
        self.index[place].store(code as u32 + 1, Ordering::Release);
        Some(code as u64)
    }
}
