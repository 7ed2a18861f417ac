//! Runs of bits in a row. A run may cross from one word into the next.

use std::ops::Range;

#[inline]
pub fn low_bits(width: usize) -> u64 {
    u64::MAX.unbounded_shr(64 - width as u32)
}

/// How many bits tell `count` things apart.
pub fn width_for(count: usize) -> usize {
    count.next_power_of_two().ilog2() as usize
}

/// The `width` bits at `at`; at most 64.
#[inline]
pub fn get(row: &[u64], at: usize, width: usize) -> u64 {
    if width == 0 {
        return 0;
    }
    let (word, shift) = (at / 64, at % 64);
    let spill = if shift + width > 64 { row[word + 1] << (64 - shift) } else { 0 };
    (row[word] >> shift | spill) & low_bits(width)
}

#[inline]
pub fn set(row: &mut [u64], at: usize, width: usize, value: u64) {
    if width == 0 {
        return;
    }
    let (word, shift) = (at / 64, at % 64);
    row[word] = row[word] & !(low_bits(width) << shift) | value << shift;
    if shift + width > 64 {
        row[word + 1] = row[word + 1] & !low_bits(shift + width - 64) | value >> (64 - shift);
    }
}

/// Each word that a run touches, with the run's bits in it.
#[inline]
pub fn masks(run: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    let words = if run.is_empty() { 0..0 } else { run.start / 64..run.end.div_ceil(64) };
    words.map(move |word| {
        let (start, end) = (run.start.saturating_sub(word * 64), (run.end - word * 64).min(64));
        (word, low_bits(end - start) << start)
    })
}

#[inline]
pub fn clear(row: &mut [u64], run: Range<usize>) {
    masks(run).for_each(|(word, mask)| row[word] &= !mask);
}

#[inline]
pub fn agree(a: &[u64], b: &[u64], run: Range<usize>) -> bool {
    masks(run).all(|(word, mask)| (a[word] ^ b[word]) & mask == 0)
}

/// How many ones a run has.
#[inline]
pub fn count(run: Range<usize>, row: &[u64]) -> usize {
    masks(run).map(|(word, mask)| (row[word] & mask).count_ones() as usize).sum()
}

/// Where the ones are in a run, counted from its start. `word` gives the row's words.
#[inline]
pub fn ones(run: Range<usize>, word: impl Fn(usize) -> u64) -> impl Iterator<Item = usize> {
    let start = run.start;
    masks(run).flat_map(move |(index, mask)| {
        let rest = |bits: u64| Some(bits).filter(|&bits| bits != 0);
        std::iter::successors(rest(word(index) & mask), move |bits| rest(bits & (bits - 1)))
            .map(move |bits| index * 64 + bits.trailing_zeros() as usize - start)
    })
}
