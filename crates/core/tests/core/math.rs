//! The documented error of each function, against `std` and `libm`.

use std::f64::consts::{FRAC_PI_2, PI, SQRT_2, TAU};

use motes_core::math::*;
use motes_core::rand::RngExt;
use motes_core::{Error, Generator};

use crate::support::assert_near;

const SPECIAL: [f64; 9] =
    [0.0, 5e-324, 1e-323, 2e-323, f64::MIN_POSITIVE, 1.0, f64::MAX, f64::INFINITY, f64::NAN];

fn special() -> impl Iterator<Item = f64> + Clone {
    SPECIAL.into_iter().flat_map(|value| [value, -value])
}

/// Special values, floats of every exponent, and an even spread between the limits.
fn inputs(seed: u64, low: f64, high: f64) -> impl Iterator<Item = f64> {
    let mut generator = Generator::new(seed);
    special().chain((0..200_000).flat_map(move |_| {
        [f64::from_bits(generator.random()), low + (high - low) * generator.uniform()]
    }))
}

/// In units in the last place.
fn distance(got: f64, exact: f64) -> u64 {
    match (got.is_nan(), exact.is_nan()) {
        (true, true) => 0,
        (false, false) => got.to_bits().abs_diff(exact.to_bits()),
        _ => u64::MAX,
    }
}

fn spacing(value: f64) -> f64 {
    value.abs().next_up() - value.abs()
}

#[test]
fn exp_is_within_two_units() {
    let edges = [709.782712893384, 709.7827128933841, -745.1332191019411, -745.1332191019412];
    for x in inputs(1, -750.0, 715.0).chain(inputs(2, -1.0, 1.0)).chain(edges) {
        assert!(distance(exp(x), x.exp()) <= 2, "{x:e}: {:e}", exp(x));
    }
    assert_eq!([exp(0.0), exp(f64::NEG_INFINITY), exp(710.0)], [1.0, 0.0, f64::INFINITY]);
}

#[test]
fn ln_is_within_two_units() {
    for x in inputs(3, 0.5, 2.0).chain(inputs(4, 0.999999, 1.000001)).chain(inputs(5, 0.0, 1e-308))
    {
        assert!(distance(ln(x), x.ln()) <= 2, "{x:e}: {:e}", ln(x));
    }
    assert_eq!([ln(1.0), ln(0.0), ln(f64::INFINITY)], [0.0, f64::NEG_INFINITY, f64::INFINITY]);
}

#[test]
fn sine_and_cosine_keep_their_bounds() {
    let quarters = (-1000..1000).map(|turns| f64::from(turns) * FRAC_PI_2);
    let far = inputs(8, 1e8, 1e10).chain(inputs(9, -2e15, 2e15));
    for x in inputs(6, -7.0, 7.0).chain(inputs(7, -1e8, 1e8)).chain(far).chain(quarters) {
        let (sine, cosine) = sin_cos(x);
        let bound = match x.abs() {
            ..=1e8 => 3e-16,
            ..=1e15 => spacing(x),
            _ => 2.0,
        };
        for (got, exact) in [(sine, x.sin()), (cosine, x.cos())] {
            let right = (got - exact).abs() <= bound && got.abs() <= 1.0;
            assert!(
                if x.is_finite() { right } else { got.is_nan() },
                "{x:e}: {got} against {exact}"
            );
        }
    }
}

#[test]
fn atan2_is_within_three_units() {
    let pairs = special().flat_map(|y| special().map(move |x| (y, x)));
    let spread = [3.0, 1e-322, 1e-320, 8e307]
        .into_iter()
        .flat_map(|reach| inputs(10, -reach, reach).zip(inputs(11, -reach, reach)));
    for (y, x) in pairs.chain(spread) {
        let (got, exact) = (atan2(y, x), y.atan2(x));
        assert!(distance(got, exact) <= 3, "({x:e}, {y:e}): {got:e} against {exact:e}");
    }
}

#[test]
fn wrapping_keeps_the_direction() {
    let seams = (-99..100).map(|turns| f64::from(turns) * PI);
    for angle in inputs(12, -20.0, 20.0).chain(inputs(13, -1e18, 1e18)).chain(seams).chain([1e18]) {
        let wrapped = wrap_angle(angle);
        if !angle.is_finite() {
            assert!(wrapped.is_nan());
        } else if angle.abs() <= PI {
            assert_eq!(wrapped, angle);
        } else {
            let miss = (wrapped - angle.sin().atan2(angle.cos())).abs();
            let right = miss.min(TAU - miss) <= 2.0 * spacing(angle);
            assert!(right && wrapped.abs() <= PI, "{angle:e}: {wrapped}");
        }
    }
}

#[test]
fn the_normal_distribution_function_is_right_in_relative_terms() {
    for z in inputs(14, -37.0, 9.0) {
        let (got, exact) = (normal_cdf(z), 0.5 * libm::erfc(-z / SQRT_2));
        let bound = if z > -37.0 { 1e-12 * exact } else { 1e-300 };
        assert!((got - exact).abs() <= bound || distance(got, exact) == 0, "{z:e}: {got:e}");
    }
}

#[test]
fn the_normal_quantile_inverts_it() {
    for step in 0..=3750 {
        let z = -0.01 * f64::from(step);
        assert_near(normal_quantile(0.5 * libm::erfc(-z / SQRT_2)), z, 1e-12, "quantile");
    }
    // From SciPy's `ndtri`.
    assert_near(normal_quantile(5e-324), -38.467405617144344, 1e-12, "the least float");
    assert_near(normal_quantile(0.99), 2.3263478740408408, 1e-12, "upper tail");
    assert_eq!([normal_quantile(0.0), normal_quantile(1.0)], [f64::NEG_INFINITY, f64::INFINITY]);
    assert!([-0.1, 1.1, f64::NAN].map(normal_quantile).iter().all(|z| z.is_nan()));
}

#[test]
fn ln_gamma_keeps_its_bound() {
    for x in inputs(15, 0.0, 30.0).map(f64::abs) {
        let (got, exact) = (ln_gamma(x), libm::lgamma(x));
        let near = exact.is_finite() && (got - exact).abs() <= 1e-13 * exact.abs().max(1.0);
        assert!(near || distance(got, exact) == 0, "{x:e}: {got:e} against {exact:e}");
    }
    assert!(ln_gamma(-0.5).is_nan());
}

#[test]
fn logarithms_add_without_underflow() {
    assert_near(log_add_exp(-2000.0, -2002.0), -1999.873072, 1e-6, "far below");
    assert_near(log_add_exp(900.0, 900.0), 900.0 + 2f64.ln(), 1e-12, "far above");
    let (zero, infinite) = (f64::NEG_INFINITY, f64::INFINITY);
    assert_eq!([log_add_exp(zero, zero), log_add_exp(zero, 3.0)], [zero, 3.0]);
    assert_eq!([log_add_exp(infinite, infinite), log_add_exp(infinite, zero)], [infinite; 2]);
    assert!(log_add_exp(f64::NAN, 1.0).is_nan() && log_add_exp(zero, f64::NAN).is_nan());
}

#[test]
fn densities_match_their_formulas() {
    for (value, scale) in [(0.3, 0.7), (-40.0, 2.5), (1e6, 1e-3), (1.5, 1e9)] {
        let z: f64 = (value - 1.5) / scale;
        let check =
            |got, exact: f64, what| assert_near(got, exact, 1e-12 * exact.abs().max(1.0), what);
        let normal = -0.5 * z * z - (scale * TAU.sqrt()).ln();
        check(normal_log_density(value, 1.5, scale), normal, "normal");
        check(laplace_log_density(value, 1.5, scale), -z.abs() - (2.0 * scale).ln(), "Laplace");
        let cauchy = -(PI * scale * (1.0 + z * z)).ln();
        check(student_t_log_density(value, 1.5, scale, 1.0), cauchy, "one degree");
        let four = (0.375 / scale).ln() - 2.5 * (1.0 + z * z / 4.0).ln();
        check(student_t_log_density(value, 1.5, scale, 4.0), four, "four degrees");
        let mixed = (0.9 * normal.exp() + 0.1 * 0.02).ln();
        check(clutter_log_density(normal, 0.1, 0.02), mixed, "clutter");
        check(clutter_log_density(normal, 0.0, 0.02), normal, "no clutter");
    }
    assert_near(uniform_log_density(3.0, -1.0, 3.0), -(4f64.ln()), 1e-15, "uniform");
    assert_eq!(uniform_log_density(3.1, -1.0, 3.0), f64::NEG_INFINITY);
}

#[test]
fn the_wrapped_normal_matches_a_sum_over_turns() {
    for sd in [0.1, 0.5, 1.0, 1.49, 1.5, 1.5000001, 1.6, 3.0, 20.0] {
        for angle in (-100..=100).map(|step| 0.07 * f64::from(step)).chain([0.4 + PI]) {
            let turn =
                |turns: i32| (-0.5 * ((angle - 0.4 + TAU * f64::from(turns)) / sd).powi(2)).exp();
            let exact = ((-40..=40).map(turn).sum::<f64>() / (sd * TAU.sqrt())).ln();
            assert_near(
                wrapped_normal_log_density(angle, 0.4, sd),
                exact,
                1e-7,
                &format!("sd {sd}"),
            );
        }
    }
}

#[test]
fn a_bad_value_or_scale_gives_nan() {
    for (value, scale) in [(0.0, 0.0), (1.0, 0.0), (1.0, -2.0), (1.0, f64::NAN), (f64::NAN, 2.0)] {
        let densities = [
            normal_log_density(value, 0.0, scale),
            wrapped_normal_log_density(value, 0.0, scale),
            laplace_log_density(value, 0.0, scale),
            student_t_log_density(value, 0.0, scale, 4.0),
            uniform_log_density(value, 0.0, scale),
        ];
        assert!(
            densities.iter().all(|density| density.is_nan()),
            "{value}, {scale}: {densities:?}"
        );
    }
}

#[test]
fn a_covariance_is_checked_at_any_scale() {
    for unit in [1e-200, 1.0, 1e200] {
        let new = |matrix: [[f64; 2]; 2]| {
            Covariance::new(matrix.map(|row| row.map(|entry| entry * unit)))
        };
        let density =
            new([[2.0, 0.6], [0.6, 0.5]]).unwrap().log_density([unit.sqrt(), -unit.sqrt()]);
        let exact = -0.5 * 3.7 / 0.64 - (TAU * 0.8 * unit).ln();
        assert_near(density.unwrap(), exact, 1e-12, "density");
        let singular = new([[0.25, 0.5], [0.5, 1.0]]).unwrap();
        let [first, second] = singular.correlate([2.0, 7.0]).map(|draw| draw / unit.sqrt());
        assert_near(first, 1.0, 1e-12, "first");
        assert_near(second, 2.0, 1e-12, "second");
        assert_eq!(singular.log_density([0.0; 2]), None);
        for bad in [
            [[1.0, 2.0], [2.0, 1.0]],
            [[1.0, 0.2], [0.3, 1.0]],
            [[-1.0, 0.0], [0.0, 1.0]],
            [[0.0, 1.0], [1.0, 0.0]],
            [[1.0, 0.0], [0.0, f64::NAN]],
        ] {
            assert!(matches!(new(bad), Err(Error::InvalidCovariance(_))), "{bad:?} in {unit:e}");
        }
    }
}
