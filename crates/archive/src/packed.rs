//! Lists of numbers in few bytes, and without loss. `docs/archive.md` describes the encoding.
//!
//! Most buckets are zero, whole, or the same as the one before. The rest are doubles with random
//! digits, which a general compressor spends much time on for little gain.

/// The low two bits of a token. The others are its number.
const REPEAT: u64 = 0;
const DOUBLES: u64 = 1;
const WHOLE: u64 = 2;
const RISE: u64 = 3;

/// Below this, every whole number is a double.
const EXACT: u64 = 1 << 53;
/// No list is longer, so a file that says otherwise is damaged.
const LONGEST: u64 = 1 << 22;

/// Bytes that are no list.
#[derive(Debug, thiserror::Error)]
#[error("a packed list is malformed")]
pub(crate) struct Malformed;

/// Appends a list to `out`.
pub(crate) fn pack(values: &[f64], out: &mut Vec<u8>) {
    varint(values.len() as u64, out);
    let (mut rest, mut last) = (values, 0f64);
    while let [first, ..] = *rest {
        let same = rest.iter().take_while(|value| value.to_bits() == last.to_bits()).count();
        let taken = if same > 0 {
            varint((same as u64) << 2 | REPEAT, out);
            same
        } else if let Some(number) = whole(first) {
            let rise = whole(last).and_then(|last| number.checked_sub(last));
            varint(rise.map_or(number << 2 | WHOLE, |rise| rise << 2 | RISE), out);
            1
        } else {
            let is_new =
                |two: &&[f64]| two[0].to_bits() != two[1].to_bits() && whole(two[1]).is_none();
            let count = 1 + rest.windows(2).take_while(is_new).count();
            varint((count as u64) << 2 | DOUBLES, out);
            rest[..count].iter().for_each(|value| out.extend(value.to_le_bytes()));
            count
        };
        (last, rest) = (rest[taken - 1], &rest[taken..]);
    }
}

/// Takes a list off the front of `bytes`. Past their end, lists are empty.
pub(crate) fn unpack(bytes: &mut &[u8]) -> Result<Vec<f64>, Malformed> {
    let count = if bytes.is_empty() { 0 } else { take_varint(bytes)? };
    let count = if count <= LONGEST { count as usize } else { return Err(Malformed) };
    let mut values = Vec::with_capacity(count);
    while values.len() < count {
        let (token, last) = (take_varint(bytes)?, values.last().copied().unwrap_or(0.0));
        let number = token >> 2;
        match token & 3 {
            WHOLE => values.push(number as f64),
            RISE => values.push(last + number as f64),
            _ if number > (count - values.len()) as u64 => return Err(Malformed),
            REPEAT => values.resize(values.len() + number as usize, last),
            _ => {
                let doubles = bytes.split_off(..8 * number as usize).ok_or(Malformed)?;
                values.extend(doubles.as_chunks().0.iter().copied().map(f64::from_le_bytes));
            }
        }
    }
    Ok(values)
}

fn whole(value: f64) -> Option<u64> {
    let number = value as u64;
    (number < EXACT && (number as f64).to_bits() == value.to_bits()).then_some(number)
}

fn varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take_varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(Malformed)?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(number);
        }
    }
    Err(Malformed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_bytes_are_as_documented() {
        let mut bytes = Vec::new();
        pack(&[0.0, 0.0, 100.0, 7.0, 0.5, 0.5], &mut bytes);
        assert_eq!(bytes, [6, 8, 0x93, 3, 30, 5, 0, 0, 0, 0, 0, 0, 0xe0, 0x3f, 4]);
    }

    fn value() -> impl Strategy<Value = f64> {
        let edges = vec![0.0, -0.0, f64::NAN, f64::INFINITY, EXACT as f64, (EXACT - 1) as f64];
        prop_oneof![any::<f64>(), (0..300u32).prop_map(f64::from), prop::sample::select(edges)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_bit_comes_back(runs in prop::collection::vec((value(), 1..4usize), 0..60)) {
            let values = Vec::from_iter(runs.into_iter().flat_map(|(it, times)| vec![it; times]));
            let mut bytes = Vec::new();
            pack(&values, &mut bytes);
            let bits = |list: &[f64]| Vec::from_iter(list.iter().map(|value| value.to_bits()));
            let mut rest = &bytes[..];
            prop_assert_eq!(bits(&unpack(&mut rest).unwrap()), bits(&values));
            prop_assert!(rest.is_empty());
            for length in 1..bytes.len() {
                prop_assert!(unpack(&mut &bytes[..length]).is_err());
            }
        }

        #[test]
        fn no_bytes_make_it_panic(bytes in prop::collection::vec(any::<u8>(), 0..40)) {
            prop_assert!(unpack(&mut &bytes[..]).map_or(0, |it| it.len()) as u64 <= LONGEST);
        }
    }
}
