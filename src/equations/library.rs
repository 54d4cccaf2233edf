//! The functions and distributions of the language. Most are written in the language itself, with
//! `a`, `b` and `c` for their arguments.

use super::operation::Operation::{self, *};

#[derive(Clone, Copy)]
pub(super) enum Body {
    Primitive(Operation),
    Formula(&'static str),
}
use Body::{Formula, Primitive};

/// Names, numbers of arguments and bodies. Those that start with `_` are not for users.
pub(super) const FUNCTIONS: &[(&str, usize, Body)] = &[
    ("if", 3, Primitive(Select)),
    ("abs", 1, Primitive(Abs)),
    ("min", 2, Primitive(Min)),
    ("max", 2, Primitive(Max)),
    ("clamp", 3, Formula("min(max(a, b), c)")),
    ("sign", 1, Formula("(a > 0) - (a < 0)")),
    ("floor", 1, Primitive(Floor)),
    ("ceil", 1, Formula("-floor(-a)")),
    ("round", 1, Primitive(Round)),
    ("mod", 2, Formula("a - b * floor(a / b)")),
    ("sqrt", 1, Primitive(Sqrt)),
    ("hypot", 2, Formula("sqrt(a^2 + b^2)")),
    ("pow", 2, Formula("a^b")),
    ("exp", 1, Primitive(Exp)),
    ("ln", 1, Primitive(Ln)),
    ("log", 1, Primitive(Ln)),
    ("log10", 1, Formula("ln(a) / ln(10)")),
    ("sin", 1, Primitive(Sin)),
    ("cos", 1, Primitive(Cos)),
    ("tan", 1, Formula("sin(a) / cos(a)")),
    ("sinc", 1, Primitive(Sinc)),
    ("asin", 1, Formula("atan2(a, sqrt((1 - a) * (1 + a)))")),
    ("acos", 1, Formula("atan2(sqrt((1 - a) * (1 + a)), a)")),
    ("atan", 1, Formula("atan2(a, 1)")),
    ("atan2", 2, Primitive(Atan2)),
    ("tanh", 1, Formula("1 - 2 / (exp(2 * a) + 1)")),
    ("wrap", 1, Primitive(Wrap)),
    ("radians", 1, Formula("a * (pi / 180)")),
    ("degrees", 1, Formula("a * (180 / pi)")),
    ("yaw", 4, Formula("atan2(2 * (d * c + a * b), d^2 + a^2 - b^2 - c^2)")),
    ("ln_gamma", 1, Primitive(LnGamma)),
    ("normal_cdf", 1, Primitive(NormalCdf)),
    ("log_add_exp", 2, Primitive(LogAddExp)),
    ("_poisson", 2, Primitive(PoissonDraw)),
    ("_normal", 2, Primitive(NormalDensity)),
    ("_wrapped", 2, Primitive(WrappedDensity)),
    ("_laplace", 2, Primitive(LaplaceDensity)),
    ("_student", 3, Primitive(StudentDensity)),
    ("_uniform", 3, Primitive(UniformDensity)),
];

/// The distributions that need code of their own.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    /// A normal, wrapped or not.
    Normal,
    /// Its tails leave room for outliers.
    StudentT,
    Categorical,
    /// A density that the user wrote out, from which nothing can be drawn.
    Unsampled,
    Other,
}

/// In its formulas `z` and `w` are standard normals and `v` is the value.
pub(super) struct Distribution {
    pub(super) name: &'static str,
    pub(super) family: Family,
    /// The arguments, for messages. None means any number of them.
    pub(super) arguments: &'static [&'static str],
    /// A condition on the arguments, and its wording.
    pub(super) valid: [&'static str; 2],
    pub(super) draw: &'static str,
    pub(super) density: &'static str,
    /// The miss and its standard deviation, where they mean something.
    pub(super) residual: Option<[&'static str; 2]>,
    pub(super) support: [&'static str; 2],
    pub(super) discrete: bool,
    pub(super) angular: bool,
    /// With a second argument of 0, the value that it is certain to have.
    pub(super) certain: Option<&'static str>,
}

const NORMAL: Distribution = Distribution {
    name: "normal",
    family: Family::Normal,
    arguments: &["mean", "sd"],
    valid: ["b > 0", "a standard deviation above 0"],
    draw: "a + b * z",
    density: "_normal(v - a, b)",
    residual: Some(["v - a", "b"]),
    support: ["-1 / 0", "1 / 0"],
    discrete: false,
    angular: false,
    certain: Some("a"),
};

const OTHER: Distribution = Distribution { family: Family::Other, certain: None, ..NORMAL };

const COUNT: Distribution = Distribution { residual: None, discrete: true, ..OTHER };

pub(super) const STUDENT_T: Distribution = Distribution {
    name: "student_t",
    family: Family::StudentT,
    certain: None,
    arguments: &["location", "scale", "degrees"],
    valid: ["b > 0 and c > 0", "a scale and degrees above 0"],
    // Bailey's polar method, with the radius and angle of two normals.
    draw: "a + b * z * sqrt(c * (exp((z^2 + w^2) / c) - 1) / (z^2 + w^2 + 1e-300))",
    density: "_student(v - a, b, c)",
    residual: Some(["v - a", "b * sqrt(max(c, 3) / (max(c, 3) - 2))"]),
    ..NORMAL
};

/// What `student_t = …` makes of a wrapped normal: the tails are cut at half a turn.
pub(super) const WRAPPED_STUDENT_T: Distribution = Distribution {
    density: "_student(wrap(v - a), b, c)",
    residual: Some(["wrap(v - a)", "b * sqrt(max(c, 3) / (max(c, 3) - 2))"]),
    angular: true,
    ..STUDENT_T
};

pub(super) const DISTRIBUTIONS: &[Distribution] = &[
    NORMAL,
    Distribution {
        name: "wrapped_normal",
        density: "_wrapped(v - a, b)",
        residual: Some(["wrap(v - a)", "b"]),
        angular: true,
        ..NORMAL
    },
    STUDENT_T,
    Distribution {
        name: "laplace",
        arguments: &["location", "scale"],
        valid: ["b > 0", "a scale above 0"],
        draw: "a - b * sign(z) * ln(2 * normal_cdf(-abs(z)))",
        density: "_laplace(v - a, b)",
        residual: Some(["v - a", "b * sqrt(2)"]),
        certain: Some("a"),
        ..OTHER
    },
    Distribution {
        name: "uniform",
        arguments: &["low", "high"],
        valid: ["a < b", "`low` under `high`"],
        draw: "a + (b - a) * normal_cdf(z)",
        density: "_uniform(v, a, b)",
        residual: Some(["v - (a + b) / 2", "(b - a) / sqrt(12)"]),
        support: ["a", "b"],

        ..OTHER
    },
    Distribution {
        name: "log_normal",
        arguments: &["log_mean", "log_sd"],
        draw: "exp(a + b * z)",
        density: "if(v > 0, _normal(ln(v) - a, b) - ln(v), -1 / 0)",
        // Scaled into the reading's own units, so that a normal density of the miss is the exact one.
        residual: Some(["v * (ln(v) - a)", "v * b"]),
        support: ["0", "1 / 0"],
        certain: Some("exp(a)"),
        ..OTHER
    },
    Distribution {
        name: "exponential",
        arguments: &["rate"],
        valid: ["a > 0", "a rate above 0"],
        draw: "-ln(normal_cdf(-z)) / a",
        density: "if(v < 0, -1 / 0, ln(a) - a * v)",
        residual: None,
        support: ["0", "1 / 0"],

        ..OTHER
    },
    Distribution {
        name: "poisson",
        arguments: &["rate"],
        valid: ["a >= 0", "a rate of 0 or more"],
        draw: "_poisson(z, a)",
        density: "if(v < 0 or v != floor(v), -1 / 0, if(v == 0, 0, v * ln(a)) - a - ln_gamma(v + 1))",
        ..COUNT
    },
    Distribution {
        name: "bernoulli",
        arguments: &["probability"],
        valid: ["a >= 0 and a <= 1", "a probability from 0 to 1"],
        draw: "normal_cdf(z) < a",
        density: "ln(if(v == 1, a, if(v == 0, 1 - a, 0)))",
        ..COUNT
    },
    // Its formulas depend on the number of weights, so they are built in code.
    Distribution {
        name: "categorical",
        family: Family::Categorical,
        arguments: &[],
        valid: ["a >= 0", "weights of 0 or more, not all 0"],
        draw: "",
        density: "",
        ..COUNT
    },
    Distribution {
        name: "log_density",
        arguments: &["value"],
        valid: ["1", ""],
        draw: "",
        density: "a",
        residual: None,
        family: Family::Unsampled,
        ..OTHER
    },
];

pub(super) fn distribution(name: &str) -> Option<&'static Distribution> {
    DISTRIBUTIONS.iter().find(|distribution| distribution.name == name)
}
