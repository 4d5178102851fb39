use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rmpv::Value as Packed;
use serde_json::json;

use super::decode::{MAX_BYTES, MAX_VALUES};
use super::*;
use crate::{Attribute, NestedBlock, Presence};

pub(crate) fn schema() -> Block {
    let attribute = |name: &str, value_type| Attribute {
        name: name.into(),
        value_type,
        presence: Presence::Optional,
        description: String::new(),
        sensitive: false,
        write_only: name == "password",
    };
    let nested = |name: &str, nesting| NestedBlock {
        name: name.into(),
        nesting,
        block: Block {
            attributes: vec![
                attribute("on", Type::Bool),
                attribute("password", Type::String),
            ],
            ..Block::default()
        },
    };
    Block {
        description: String::new(),
        attributes: vec![
            attribute("name", Type::String),
            attribute("size", Type::Number),
            attribute("zones", Type::Set(Type::String.into())),
            attribute("ports", Type::Map(Type::List(Type::Number.into()).into())),
        ],
        blocks: vec![
            nested("admin", Nesting::Single),
            nested(
                "user",
                Nesting::List {
                    min_items: 0,
                    max_items: 0,
                },
            ),
        ],
    }
}

pub(crate) fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.map(|(name, value)| (name.to_owned(), value)).into())
}

/// A whole value of `schema()`, null or empty apart from `set`.
pub(crate) fn complete<const N: usize>(set: [(&str, Value); N]) -> Value {
    let unset = ["name", "size", "zones", "ports", "admin"].map(|name| (name, Value::Null));
    let entries = unset
        .into_iter()
        .chain([("user", Value::List(Vec::new()))])
        .chain(set);
    Value::Map(
        entries
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
    )
}

fn number(text: &str) -> Value {
    Value::Number(text.into())
}

fn read(name: &str, packed: Packed) -> Result<Value, String> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &Packed::Map(vec![(name.into(), packed)])).unwrap();
    from_msgpack(&schema(), &bytes).map_err(|fault| fault.to_string())
}

fn write(value: &Value) -> (Packed, Vec<String>) {
    let (bytes, faults) = to_msgpack(&schema(), value, Unknowns::Keep);
    (
        rmpv::decode::read_value(&mut &bytes[..]).unwrap(),
        faults.iter().map(Fault::to_string).collect(),
    )
}

fn refusal(result: Result<Value, Fault>) -> String {
    result.unwrap_err().to_string()
}

#[test]
fn null_and_unknown_have_the_documented_bytes() {
    assert_eq!(
        to_msgpack(&schema(), &Value::Null, Unknowns::Keep).0,
        [0xc0]
    );
    assert_eq!(
        to_msgpack(&schema(), &Value::Unknown, Unknowns::Keep).0,
        [0xd4, 0, 0]
    );
}

#[test]
fn any_extension_is_unknown() {
    for (name, code) in [("name", 0), ("user", 12), ("admin", -7)] {
        let refined = Packed::Ext(code, vec![0x81, 0x01, 0xc2]);
        assert_eq!(read(name, refined), Ok(complete([(name, Value::Unknown)])));
    }
}

#[test]
fn numbers_keep_their_digits() {
    let third = "0.33333333333333333333333333333333333333333333";
    for (packed, text) in [
        (Packed::from(-3), "-3"),
        (Packed::from(u64::MAX), "18446744073709551615"),
        (Packed::F32(0.5), "0.5"),
        (Packed::F64(0.1), "0.1"),
        (Packed::from(third), third),
    ] {
        let expected = complete([("size", number(text))]);
        assert_eq!(read("size", packed).unwrap(), expected);
        assert_eq!(
            from_json(&schema(), format!(r#" {{"size": {text} }} "#).as_bytes()).unwrap(),
            expected
        );
    }
    assert_eq!(
        write(&map([("size", number("-3"))])).0["size"],
        Packed::from(-3)
    );
    assert_eq!(
        write(&map([("size", number(third))])).0["size"],
        Packed::from(third)
    );
}

#[test]
fn only_finite_decimals_are_numbers() {
    for packed in [
        Packed::F64(f64::NAN),
        Packed::F64(f64::INFINITY),
        "inf".into(),
        "".into(),
        "1 ".into(),
    ] {
        assert_eq!(
            read("size", packed).unwrap_err(),
            "The value of size is not a finite number."
        );
    }
}

#[test]
fn a_mismatch_names_the_place_but_no_value_or_key() {
    let ports = Packed::Map(vec![(
        "hunter2".into(),
        Packed::Array(vec![1.into(), "hunter2".into()]),
    )]);
    assert_eq!(
        read("ports", ports).unwrap_err(),
        "The value of ports[..][1] is not a finite number."
    );
    let state = br#"{"user": [{"on": "hunter2"}]}"#;
    assert_eq!(
        refusal(from_json(&schema(), state)),
        "The value of user[0].on is not true or false."
    );
}

#[test]
fn blocks_are_completed_and_lose_their_write_only_values() {
    let login = map([("password", Value::String("hunter2".into()))]);
    let (packed, faults) = write(&map([
        ("admin", login.clone()),
        ("user", Value::List(vec![login])),
    ]));
    assert_eq!(
        packed.to_string(),
        r#"{"name": nil, "size": nil, "zones": nil, "ports": nil, "admin": {"on": nil, "password": nil}, "user": [{"on": nil, "password": nil}]}"#
    );
    assert_eq!(faults, [""; 0]);
    for value in [map([]), map([("user", Value::Null)])] {
        assert_eq!(write(&value).0["user"], Packed::Array(Vec::new()));
    }
}

#[test]
fn what_fits_is_written_even_when_the_rest_does_not() {
    let value = map([
        ("name", Value::String("a".into())),
        ("size", number("many")),
        ("nmae", Value::Null),
    ]);
    let (packed, faults) = write(&value);
    assert_eq!(
        (&packed["name"], &packed["size"]),
        (&"a".into(), &Packed::Nil)
    );
    assert_eq!(
        faults,
        [
            r#"The value has an attribute "nmae" that is not in the schema."#,
            "The value of size is not a finite number."
        ]
    );
}

#[test]
fn broken_and_oversized_input_is_refused() {
    let msgpack = |bytes: &[u8]| refusal(from_msgpack(&schema(), bytes));
    for broken in [
        &[][..],
        &[0xc0, 0xc0],
        &[0xdd, 0xff, 0xff, 0xff, 0xff],
        &[0xdb, 0xff, 0xff, 0xff, 0xff],
    ] {
        assert_eq!(msgpack(broken), "The value is not valid msgpack.");
    }
    assert_eq!(
        msgpack(&[0x91; 100_000]),
        "The value is nested 64 or more levels deep."
    );
    assert_eq!(
        msgpack(&vec![0; MAX_BYTES + 1]),
        "The value is larger than 16 MiB."
    );

    let json = |text: &str| refusal(from_json(&schema(), text.as_bytes()));
    assert_eq!(json("{"), "The value is not valid JSON.");
    assert_eq!(
        json(&" ".repeat(MAX_BYTES + 1)),
        "The value is larger than 16 MiB."
    );
    let deep = format!(
        r#"{{"zones": {}{}}}"#,
        "[".repeat(100_000),
        "]".repeat(100_000)
    );
    assert_eq!(json(&deep), "The value of zones[0] is not a string.");
    let many = format!(r#"{{"user": [{}{{}}]}}"#, "{},".repeat(MAX_VALUES / 3));
    assert_eq!(json(&many), "The value has more than 1000000 parts.");
}

/// Values that fit `shape`, with write-only attributes null.
fn fitting(shape: Shape) -> BoxedStrategy<Value> {
    let list = |item| vec(fitting(item), 0..3).prop_map(Value::List).boxed();
    let known = match shape {
        Shape::Attribute(Type::String) => ".{0,40}".prop_map(Value::String).boxed(),
        Shape::Attribute(Type::Number) => r"-?[1-9][0-9]{0,24}(\.[0-9]{1,30})?"
            .prop_map(Value::Number)
            .boxed(),
        Shape::Attribute(Type::Bool) => any::<bool>().prop_map(Value::Bool).boxed(),
        Shape::Attribute(Type::List(item) | Type::Set(item)) => list(Shape::Attribute(item)),
        Shape::Attribute(Type::Map(item)) => {
            btree_map(".{0,4}", fitting(Shape::Attribute(item)), 0..3)
                .prop_map(Value::Map)
                .boxed()
        }
        Shape::Blocks(block) => {
            return prop_oneof![1 => Just(Value::Unknown), 6 => list(Shape::Block(block))].boxed();
        }
        Shape::Block(block) => {
            let entries = members(block).map(|member| {
                let value = if member.write_only {
                    Just(Value::Null).boxed()
                } else {
                    fitting(member.shape)
                };
                (Just(member.name.to_owned()), value)
            });
            entries
                .collect::<Vec<_>>()
                .prop_map(|entries| Value::Map(entries.into_iter().collect()))
                .boxed()
        }
    };
    prop_oneof![1 => Just(Value::Null), 1 => Just(Value::Unknown), 6 => known].boxed()
}

fn as_json(value: &Value) -> String {
    match value {
        Value::Null | Value::Unknown => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(text) => text.clone(),
        Value::String(text) => json!(text).to_string(),
        Value::List(items) => format!(
            "[{}]",
            items.iter().map(as_json).collect::<Vec<_>>().join(", ")
        ),
        Value::Map(entries) => {
            let entries = entries
                .iter()
                .map(|(key, entry)| format!("{}: {}", json!(key), as_json(entry)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(",\n"))
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn msgpack_round_trips(value in fitting(Shape::Block(&schema()))) {
        let (bytes, faults) = to_msgpack(&schema(), &value, Unknowns::Keep);
        prop_assert!(faults.is_empty());
        prop_assert_eq!(from_msgpack(&schema(), &bytes).unwrap(), value);
    }

    #[test]
    fn json_and_msgpack_agree(value in fitting(Shape::Block(&schema()))) {
        let (bytes, _) = to_msgpack(&schema(), &value, Unknowns::AsNull);
        prop_assert_eq!(
            from_json(&schema(), as_json(&value).as_bytes()).unwrap(),
            from_msgpack(&schema(), &bytes).unwrap()
        );
    }

    #[test]
    fn any_bytes_are_refused_or_fit_the_schema(
        value in fitting(Shape::Block(&schema())),
        damage in vec(any::<(prop::sample::Index, u8)>(), 1..3),
        noise in vec(any::<u8>(), 1..64),
    ) {
        for mut bytes in [to_msgpack(&schema(), &value, Unknowns::Keep).0, as_json(&value).into_bytes(), noise] {
            for (place, byte) in &damage {
                *place.get_mut(&mut bytes) = *byte;
            }
            for decoded in [from_msgpack(&schema(), &bytes), from_json(&schema(), &bytes)].into_iter().flatten() {
                prop_assert_eq!(write(&decoded).1, [""; 0]);
            }
        }
    }
}
