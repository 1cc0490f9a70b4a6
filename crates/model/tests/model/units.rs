//! Amounts for people to read.

use paradyn_model::Unit::{self, Bytes, Events, Seconds};

#[test]
fn amounts_have_three_digits_and_a_prefix() {
    for (unit, value, text) in [
        (Seconds, 0.0, "0 s"),
        (Seconds, 1.254, "1.25 s"),
        (Seconds, 4321.6, "4322 s"),
        (Seconds, 0.0125, "12.5 ms"),
        (Seconds, 0.000_002_5, "2.50 µs"),
        (Bytes, 1023.0, "1023 B"),
        (Bytes, 3.5 * 1024.0 * 1024.0, "3.50 MiB"),
        (Events, 7.0, "7 events"),
        (Events, 12_340.0, "12.3k events"),
        (Unit::Other("J".into()), -18.34, "-18.3 J"),
    ] {
        assert_eq!(unit.amount(value), text);
    }
}

#[test]
fn rounding_up_adds_no_fourth_digit() {
    assert_eq!(Seconds.amount(9.996), "10.0 s");
    assert_eq!(Seconds.amount(0.9999), "1.00 s");
    assert_eq!(Events.amount(999_900.0), "1.00M events");
}

#[test]
fn an_amount_that_is_not_zero_never_prints_as_zero() {
    assert_eq!(Events.rate(2.5e-9), "2.50e-9 events/s");
}

#[test]
fn a_rate_of_seconds_stays_in_seconds() {
    assert_eq!(Seconds.rate(0.0125), "0.0125 s/s");
    assert_eq!(Bytes.rate(2048.0), "2 KiB/s");
}
