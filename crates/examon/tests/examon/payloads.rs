//! Topics, payloads, timestamps and gauges.

use std::io::Write;

use serde_json::json;

use crate::{EPOCH, Rig, START};

const IPMI: &str = "rack/1/chassis/2/slot/3/plugin/ipmi_pub/chnl/data";

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn every_form_of_payload_gives_the_same_sensor() {
    let mut rig = Rig::new("units/W/PS1_Input");
    let object = |value: serde_json::Value, t: f64, node: &str| {
        let tags = json!({"chnl": "data", "node": node, "plugin": "ipmi_pub", "units": "W"});
        let timestamp = (EPOCH + START + t) * 1e3;
        json!({"name": "PS1 Input", "value": value, "timestamp": timestamp, "tags": tags})
    };
    let own = format!("{IPMI}/units/W/PS1_Input");
    let array = json!([object(json!(4), 4.0, "n1"), object(json!(99), 4.5, "n2")]);
    let messages = [
        (own.as_str(), format!(" 1.5 ; {}\r\n\0", EPOCH + START + 1.0).into_bytes()),
        (own.as_str(), object(json!(-2), 2.0, "n1").to_string().into_bytes()),
        (IPMI, object(json!("3e0"), 3.0, "n1.cluster").to_string().into_bytes()),
        (IPMI, array.to_string().into_bytes()),
        (IPMI, gzipped(json!([object(json!(5), 5.0, "n1")]).to_string().as_bytes())),
    ];
    for (t, (topic, payload)) in (1..).zip(messages) {
        rig.wait_until(t.into());
        rig.raw(topic, &payload);
    }
    rig.end(5.0);
    assert_eq!(rig.values(), [1.5, -2.0, 3.0, 4.0, 5.0]);
    assert_eq!(rig.station.counts().junk, 0);
}

#[test]
fn junk_is_counted_and_what_belongs_to_the_protocol_is_not() {
    let mut rig = Rig::new("fan");
    rig.raw("plugin/pmu_pub/chnl/data", b"CK");
    rig.raw("plugin/pmu_pub/chnl/cmd", b"-s 1");
    rig.send("state", "drained", 0.0);
    assert_eq!(rig.station.counts().junk, 0);
    let now = EPOCH + START;
    let texts = ["", "7", "7;", "7;soon", "7;1e300", "7;12", "{", "[1]", "{\"value\": 7}"];
    let timed = ["inf", "", "off", "7;8"].map(|value| format!("{value};{now}").into_bytes());
    let binary = [vec![0xff, 0xfe], vec![0x1f, 0x8b, 0], gzipped(&vec![b' '; 9 << 20])];
    let junk = [texts.map(Vec::from).to_vec(), timed.to_vec(), binary.to_vec()].concat();
    junk.iter().for_each(|payload| rig.raw("plugin/pmu_pub/chnl/data/fan", payload));
    assert_eq!(rig.station.counts().junk, junk.len() as u64);
    assert_eq!(rig.end(5.0), (0.0, 0.0));
}

#[test]
fn gauges_are_combined_as_their_option_says() {
    for (option, level) in [("", 50.0), (";sum", 150.0), (";MIN", 30.0), (";MAX", 80.0)] {
        let mut rig = Rig::new(&format!("core/+/temp{option}"));
        rig.send("core/2/temp", 80, 1.0);
        for t in [3.0, 5.0] {
            rig.send("cpu/0/temp", 999, t);
            for (core, temp) in [30, 40, 80].into_iter().enumerate() {
                rig.send(&format!("core/{core}/temp"), temp, t);
            }
        }
        rig.end(5.0);
        assert_eq!(rig.values(), [level; 3]);
    }
}

#[test]
fn a_gauge_says_nothing_about_a_gap() {
    let mut rig = Rig::new("fan");
    [1.0, 2.0, 3.0, 20.0].into_iter().for_each(|t| rig.send("fan", 1, t));
    assert_eq!(rig.end(25.0).1, 4.0);
}

#[test]
fn a_publisher_whose_clock_is_steadily_wrong_is_put_right() {
    let mut rig = Rig::new("bytes;COUNTER");
    for t in 1..=10 {
        rig.wait_until(t.into());
        let payload = format!("{};{}", 10 * t, EPOCH + START + f64::from(t) - 3600.0);
        rig.raw(&format!("{IPMI}/bytes"), payload.as_bytes());
    }
    assert_eq!(rig.end(10.0), (70.0, 7.0));
    assert_eq!(rig.station.skewed().map(|(_, seconds)| seconds.round()), Some(3600.0));
}
