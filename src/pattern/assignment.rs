//! Pairing patterns with elements one to one: bipartite matching by augmenting paths (Kuhn).

/// Which pattern each element is paired with.
#[derive(Clone)]
pub(super) struct Assignment {
    owner: Vec<Option<usize>>,
    /// Elements whose owner may no longer change.
    pinned: Vec<bool>,
}

/// The elements that a pattern might fit, as a cheap filter before the real test.
pub(super) type Candidates<'a> = &'a dyn Fn(usize) -> &'a [usize];

impl Assignment {
    /// Pairs `count` patterns with as many elements, or gives a pattern that is left over.
    pub fn find(
        count: usize,
        candidates: Candidates,
        fits: &mut dyn FnMut(usize, usize) -> bool,
    ) -> Result<Assignment, (usize, Assignment)> {
        let mut assignment = Assignment { owner: vec![None; count], pinned: vec![false; count] };
        match (0..count).find(|&pattern| !assignment.place(pattern, candidates, fits)) {
            Some(pattern) => Err((pattern, assignment)),
            None => Ok(assignment),
        }
    }

    /// The elements with no pattern.
    pub fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.owner.len()).filter(|&element| self.owner[element].is_none())
    }

    /// A complete assignment that also keeps `pattern` with `element` for good, if there is one.
    pub fn pin(
        &self,
        pattern: usize,
        element: usize,
        candidates: Candidates,
        fits: &mut dyn FnMut(usize, usize) -> bool,
    ) -> Option<Assignment> {
        if self.pinned[element] || !fits(pattern, element) {
            return None;
        }
        let mut next = self.clone();
        *next.owner.iter_mut().find(|owner| **owner == Some(pattern))? = None;
        next.pinned[element] = true;
        let displaced = next.owner[element].replace(pattern);
        displaced.is_none_or(|other| next.place(other, candidates, fits)).then_some(next)
    }

    /// Finds `pattern` an element, moving others along the shortest chain that frees one.
    pub fn place(
        &mut self,
        pattern: usize,
        candidates: Candidates,
        fits: &mut dyn FnMut(usize, usize) -> bool,
    ) -> bool {
        // Each link is a pattern, with the element that it holds and the link that wants that.
        let mut chain: Vec<(usize, Option<(usize, usize)>)> = vec![(pattern, None)];
        let mut wanted = foldhash::HashSet::default();
        let mut next = 0;
        while let Some(&(mover, _)) = chain.get(next) {
            let mut free = candidates(mover).iter().filter(|&&it| self.owner[it].is_none());
            if let Some(&element) = free.find(|&&element| fits(mover, element)) {
                let mut link = Some((element, next));
                while let Some((element, taker)) = link {
                    self.owner[element] = Some(chain[taker].0);
                    link = chain[taker].1;
                }
                return true;
            }
            for &element in candidates(mover) {
                if let Some(owner) = self.owner[element]
                    && !self.pinned[element]
                    && !wanted.contains(&element)
                    && fits(mover, element)
                {
                    wanted.insert(element);
                    chain.push((owner, Some((element, next))));
                }
            }
            next += 1;
        }
        false
    }
}
