use std::hash::Hash;
use std::sync::Arc;

use dashmap::DashMap;

/// Gives each distinct value a small code, from any thread. Workers race for codes, so a code
/// must never reach the output.
pub(crate) struct Interner<T> {
    codes: DashMap<Arc<T>, u32, foldhash::fast::RandomState>,
    values: boxcar::Vec<Arc<T>>,
}

impl<T: Eq + Hash> Default for Interner<T> {
    fn default() -> Self {
        Interner { codes: DashMap::default(), values: boxcar::Vec::new() }
    }
}

impl<T: Eq + Hash + Clone> Interner<T> {
    pub(crate) fn intern(&self, value: &T) -> u32 {
        if let Some(code) = self.codes.get(value) {
            return *code;
        }
        let value = Arc::new(value.clone());
        *self.codes.entry(value.clone()).or_insert_with(|| self.values.push(value) as u32)
    }

    pub(crate) fn try_get(&self, code: u32) -> Option<&T> {
        self.values.get(code as usize).map(|value| &**value)
    }

    pub(crate) fn get(&self, code: u32) -> &T {
        &self.values[code as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.values.count()
    }
}
