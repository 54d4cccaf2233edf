//! What expressions work out as.

use std::f64::consts::{FRAC_PI_2, LN_2, PI, TAU};

use motes::{Generator, Simulator, math};

use crate::support::*;

/// The value when folded as a constant, worked out once a step, and worked out over a column.
fn three_ways(text: &str, a: f64, b: f64) -> [f64; 3] {
    [(format!("({a})"), format!("({b})")), ("row.a".into(), "row.b".into()), ("p".into(), "q".into())]
        .map(|(first, second)| {
            let text = text.replace('A', &first).replace('B', &second);
            let model = build(&format!(
                "initial.out: 0 | initial.p: {a} | initial.q: {b} | motion.equations: p = p + 0 * (row.a + row.b); out = {text}"
            ));
            let mut truth = Simulator::new(model.clone(), 0).unwrap();
            truth.predict(1.0, &model.control(&[("a", a), ("b", b)]).unwrap()).unwrap();
            truth.state()[0]
        })
}

#[test]
fn operators_have_the_usual_precedence() {
    for (text, exact) in [
        ("-A^2", -4.0),
        ("-A**2", -4.0),
        ("A^B^2", 512.0),
        ("A^-1", 0.5),
        ("(-A)^B", -8.0),
        ("A^-B * 4", 0.5),
        ("1 - A - B", -4.0),
        ("12 / A / B", 2.0),
        ("1 + A * B", 7.0),
        ("-7 % B", 2.0),
        ("A * 7 % B", 2.0),
        ("A - -B", 5.0),
        ("1 + A == B", 1.0),
        ("A != B", 1.0),
        ("A or B and 0", 1.0),
        ("not A > B", 1.0),
        ("not A and 0", 0.0),
        ("(A <= 2) + (A >= 2) + (A < 2) + (B > A)", 3.0),
        ("(A + # a comment\n B) * 1e-1", 0.5),
    ] {
        three_ways(text, 2.0, 3.0).into_iter().for_each(|got| assert_near(got, exact, 1e-12, text));
    }
}

#[test]
fn every_function_matches_its_definition() {
    let (a, b) = (0.6_f64, -1.7_f64);
    for (text, exact) in [
        ("if(A, B, 2) + if(A - A, 10, 20)", b + 20.0),
        ("abs(B)", -b),
        ("min(A, B)", b),
        ("max(A, B)", a),
        ("clamp(B, -1, 1) + clamp(A, -1, 0.5) + clamp(A, 0, 1)", a - 0.5),
        ("sign(B) + 2 * sign(A) + sign(A - A)", 1.0),
        ("floor(B)", -2.0),
        ("ceil(B)", -1.0),
        ("round(B) + round(A)", -1.0),
        ("mod(B, A)", b.rem_euclid(a)),
        ("sqrt(A)", a.sqrt()),
        ("hypot(A, B)", a.hypot(b)),
        ("pow(A, B)", a.powf(b)),
        ("B^-3 + A^0.5 + B^0", b.powi(-3) + a.sqrt() + 1.0),
        ("exp(B)", b.exp()),
        ("ln(A) + log(A)", 2.0 * a.ln()),
        ("log10(A)", a.log10()),
        ("sin(B)", b.sin()),
        ("cos(B)", b.cos()),
        ("tan(B)", b.tan()),
        ("sinc(B) + sinc(A - A)", b.sin() / b + 1.0),
        ("asin(A)", a.asin()),
        ("acos(-A)", (-a).acos()),
        ("atan(B)", b.atan()),
        ("atan2(A, B)", a.atan2(b)),
        ("tanh(B) + tanh(1e4 * A)", b.tanh() + 1.0),
        ("wrap(2 * B)", 2.0 * b + TAU),
        ("radians(150 * A)", FRAC_PI_2),
        ("degrees(A)", a * 180.0 / PI),
        ("yaw(0, 0, sin(B / 2), cos(B / 2))", b),
        ("ln_gamma(5 * A)", LN_2),
        ("normal_cdf(A)", 0.725_746_882_249_926_4),
        ("log_add_exp(A, B)", (a.exp() + b.exp()).ln()),
    ] {
        three_ways(text, a, b).into_iter().for_each(|got| assert_near(got, exact, 1e-7, text));
    }
}

const LEAVES: [&str; 9] = ["p", "q", "r", "dt", "row.u", "0", "1", "2", "0.37"];
type Unary = (&'static str, fn(f64) -> f64);
const UNARY: [Unary; 6] = [
    ("sin", |a| math::sin_cos(a).0),
    ("cos", |a| math::sin_cos(a).1),
    ("exp", math::exp),
    ("abs", f64::abs),
    ("sqrt", f64::sqrt),
    ("floor", f64::floor),
];
/// Each with how tightly it binds.
type Binary = (&'static str, u8, fn(f64, f64) -> f64);
const BINARY: [Binary; 9] = [
    ("or", 0, |a, b| f64::from(a != 0.0 || b != 0.0)),
    ("and", 1, |a, b| f64::from(a != 0.0 && b != 0.0)),
    ("<", 2, |a, b| f64::from(a < b)),
    (">=", 2, |a, b| f64::from(a >= b)),
    ("+", 3, |a, b| a + b),
    ("-", 3, |a, b| a - b),
    ("*", 4, |a, b| a * b),
    ("*", 4, |a, b| a * b),
    ("/", 4, |a, b| a / b),
];

enum Tree {
    Leaf(usize),
    Call(Unary, Box<Tree>),
    Negative(Box<Tree>),
    Square(Box<Tree>),
    Join(Binary, Box<[Tree; 2]>),
    Choice(Box<[Tree; 3]>),
}

impl Tree {
    fn random(generator: &mut Generator, depth: usize) -> Self {
        let (kind, which) = (pick(generator, 12), pick(generator, 18));
        let mut child = || Self::random(generator, depth - 1);
        match kind {
            _ if depth == 0 => Self::Leaf(which % 9),
            0 => Self::Leaf(which % 3),
            1..=3 => Self::Call(UNARY[which % 6], child().into()),
            4 => Self::Negative(child().into()),
            5 => Self::Square(child().into()),
            6 => Self::Choice([child(), child(), child()].into()),
            _ => Self::Join(BINARY[which % 9], [child(), child()].into()),
        }
    }

    /// With no more brackets than precedence needs.
    fn text(&self, least: u8) -> String {
        let (level, text) = match self {
            Self::Leaf(index) => (7, LEAVES[*index].into()),
            Self::Call((name, _), inner) => (7, format!("{name}({})", inner.text(0))),
            Self::Negative(inner) => (5, format!("-{}", inner.text(5))),
            Self::Square(inner) => (6, format!("{}^2", inner.text(7))),
            Self::Choice(parts) => {
                (7, format!("if({})", parts.each_ref().map(|part| part.text(0)).join(", ")))
            }
            Self::Join((symbol, level, _), parts) => {
                let left = parts[0].text(level + u8::from(*level == 2));
                (*level, format!("{left} {symbol} {}", parts[1].text(level + 1)))
            }
        };
        if level < least { format!("({text})") } else { text }
    }

    /// None if any part is not finite, where folding a product with zero may differ.
    fn value(&self, leaves: &[f64; 9]) -> Option<f64> {
        let value = match self {
            Self::Leaf(index) => leaves[*index],
            Self::Call((_, function), inner) => function(inner.value(leaves)?),
            Self::Negative(inner) => -inner.value(leaves)?,
            Self::Square(inner) => inner.value(leaves).map(|value| value * value)?,
            Self::Choice(parts) => {
                parts[1 + usize::from(parts[0].value(leaves)? == 0.0)].value(leaves)?
            }
            Self::Join((.., join), parts) => join(parts[0].value(leaves)?, parts[1].value(leaves)?),
        };
        (value.abs() < 1e100).then_some(value)
    }
}

#[test]
fn random_expressions_over_columns_equal_a_plain_evaluator() {
    let (mut generator, mut compared) = (Generator::new(1), 0);
    for seed in 0..400 {
        let trees = [(); 3].map(|()| Tree::random(&mut generator, 5));
        let mut builder =
            define("initial.p: normal(0, 1) | initial.q: normal(1, 2) | initial.r: uniform(0, 3)");
        let mut equations = String::from("p = p + 0 * row.u\n");
        for (index, tree) in trees.iter().enumerate() {
            builder = builder.set(&format!("initial.out{index}"), 0);
            let text = tree.text(0);
            equations +=
                &format!("value = {text}; out{index} = if(abs(value) < 1e100, value, 0)\n");
        }
        // An expression that is NaN whatever the state is refused.
        let Ok(model) = builder.set("motion.equations", &equations).build() else { continue };
        let mut filter = particles(&model, 261).seed(seed).build().unwrap();
        for (dt, u) in [(0.3, -1.5), (0.3, 0.8), (2.0, 0.8)] {
            filter.predict(dt, &model.control(&[("u", u)]).unwrap()).unwrap();
            for state in states(&filter) {
                let leaves = [state[0], state[1], state[2], dt, u, 0.0, 1.0, 2.0, 0.37];
                for (tree, &got) in trees.iter().zip(&state[3..]) {
                    let Some(exact) = tree.value(&leaves) else { continue };
                    assert_eq!(got, exact, "{equations} at {leaves:?}");
                    compared += 1;
                }
            }
        }
    }
    assert!(compared > 500_000, "only {compared} values were compared");
}

#[test]
fn joined_operations_give_what_the_separate_ones_would() {
    let model = build(
        "initial.p: normal(0, 1) | initial.raw: 0 | initial.a: 0 | initial.b: 0 | initial.c: 0 \
         | motion.equations: z = normal(0, 1); raw = z; a = p + 2 * z; b = z * a + 3; c = z * z + z \
         | motion.step: 1 | sensors.s.equations: y ~ normal(a, exp(p))",
    );
    let mut filter = particles(&model, 261).regularisation(0.0).build().unwrap();
    let reading = model.reading("s", &[("y", 0.7)]).unwrap();
    let report = filter.step(1.0, &model.control(&[]).unwrap(), &reading).unwrap();
    for particle in filter.cloud().particles() {
        let [p, z, a, b, c] = particle.state();
        assert_eq!([a, b, c], [p + 2.0 * z, z * a + 3.0, z * z + z]);
        let exact = -0.5 * ((0.7 - a) / p.exp()).powi(2) - p - 0.5 * TAU.ln();
        let got = particle.log_weight() + report.log_likelihood + 261f64.ln();
        assert_near(got, exact, 1e-11 * (1.0 + exact.abs()), "score");
    }
}

#[test]
fn a_range_and_a_bearing_are_scored_as_their_definitions_have_it() {
    let model = build(
        "initial.x: normal(-4, 1) | initial.y: normal(0, 1) | motion.equations: x = x \
         | sensors.s.equations: r ~ normal(sqrt(x^2 + y^2), 0.5); b ~ wrapped_normal(atan2(y, x), 0.2)",
    );
    let mut filter = particles(&model, 261).regularisation(0.0).build().unwrap();
    let report = filter.update(&model.reading("s", &[("r", 4.2), ("b", 3.1)]).unwrap()).unwrap();
    for particle in filter.cloud().particles() {
        let [x, y] = particle.state();
        let miss = motes::math::wrap_angle(3.1 - y.atan2(x));
        let exact = normal(4.2 - x.hypot(y), 0.5) + normal(miss, 0.2);
        let got = particle.log_weight() + report.log_likelihood + 261f64.ln();
        assert_near(got, exact, 1e-11 * (1.0 + exact.abs()), "score");
    }
}
