//! The values that one slot of a row has held, each with a code that fits the slot.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use foldhash::HashSet;

use super::bits::width_for;
use crate::lang::value::Value;

/// Its size is fixed until the rows widen, so lookups need no lock. They are by far the most
/// frequent thing that workers share, and a sharded map's read locks would make them take turns.
pub struct Dictionary {
    pub width: usize,
    values: Box<[OnceLock<Value>]>,
    /// An open-addressing table of codes, each plus one.
    index: Box<[AtomicU32]>,
    additions: Mutex<Additions>,
}

#[derive(Default)]
struct Additions {
    len: usize,
    refused: HashSet<Value>,
}

impl Dictionary {
    pub fn new(capacity: usize) -> Dictionary {
        let width = width_for(capacity);
        let values = (0..1_usize << width).map(|_| OnceLock::new()).collect();
        let index = (0..2_usize << width).map(|_| AtomicU32::new(0)).collect();
        Dictionary { width, values, index, additions: Mutex::default() }
    }

    #[inline]
    pub fn value(&self, code: u64) -> &Value {
        self.values[code as usize].get().expect("a code is given out after its value is stored")
    }

    /// The code of `value`. If there is no room for it, it is kept for [`widened`](Self::widened).
    #[inline]
    pub fn code(&self, value: &Value) -> Option<u64> {
        self.find(value).ok().or_else(|| self.add(value))
    }

    /// A dictionary with the same codes, and room for the values that were refused.
    pub fn widened(&self) -> Dictionary {
        let additions = self.additions.lock().unwrap_or_else(PoisonError::into_inner);
        let widened = Dictionary::new(additions.len + additions.refused.len());
        for value in self.values.iter().map_while(OnceLock::get).chain(&additions.refused) {
            widened.add(value);
        }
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
        let mut additions = self.additions.lock().unwrap_or_else(PoisonError::into_inner);
        let place = match self.find(value) {
            Ok(code) => return Some(code),
            Err(place) => place,
        };
        let Some(free) = self.values.get(additions.len) else {
            additions.refused.insert(value.clone());
            return None;
        };
        free.get_or_init(|| value.clone());
        additions.len += 1;
        self.index[place].store(additions.len as u32, Ordering::Release);
        Some(additions.len as u64 - 1)
    }
}
