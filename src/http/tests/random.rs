//! Seeds for the fuzzers, and what they do to their input. `FUZZ_SEEDS=0-1000000` runs them for longer.

pub fn seeds(usual: u64) -> impl Iterator<Item = (u64, fastrand::Rng)> {
    let asked = std::env::var("FUZZ_SEEDS").ok().map(|text| {
        let (first, last) = text.split_once('-').expect("FUZZ_SEEDS is FIRST-LAST");
        first.parse().unwrap()..=last.parse().unwrap()
    });
    asked.unwrap_or(1..=usual).map(|seed| (seed, fastrand::Rng::with_seed(seed)))
}

/// `bytes` in pieces of random sizes.
pub fn pieces<'a>(mut bytes: &'a [u8], random: &mut fastrand::Rng) -> Vec<&'a [u8]> {
    let longest = [1, 7, 100, 100_000][random.usize(..4)].max(bytes.len() / 200);
    std::iter::from_fn(|| bytes.split_off(..random.usize(1..=longest).min(bytes.len())).filter(|it| !it.is_empty()))
        .collect()
}

pub fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..4) {
        if bytes.is_empty() {
            return;
        }
        let at = random.usize(..bytes.len());
        let byte = if random.bool() { random.u8(..) } else { *random.choice(b"\r\n\0 \t:;,-+0f\x7f\x80\xff").unwrap() };
        match random.u8(..5) {
            0 => bytes[at] = byte,
            1 => bytes.insert(at, byte),
            2 => _ = bytes.remove(at),
            3 => bytes[at] ^= 1 << random.u8(..8),
            _ => _ = bytes.splice(at..at, bytes[at..bytes.len().min(at + random.usize(..40))].to_vec()),
        }
    }
}
