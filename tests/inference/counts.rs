//! Counts, censored readings, and states that add up over an interval.

use motes::filter::Rejuvenation;
use motes::math::{binomial_log_density, binomial_tails};
use motes::{Error, Noise, ParticleFilter, Residuals, Simulator, StateSpaceModel, Step, Tracker};

use crate::distributions::observing;
use crate::support::*;

/// A value, and the logarithms of its density, of its lower tail and of its upper one, each with the value
/// itself. They are from SciPy.
const EXACT: [(&str, f64, [f64; 3]); 18] = [
    ("poisson(3.5)", 1.0, [-2.247237032, -1.995922603, -0.030662716]),
    ("poisson(2e6)", 2006000.0, [-17.165778674, -0.000011127, -11.403019730]),
    ("binomial(40, 0.97)", 30.0, [-15.421364405, -15.334178529, -0.000000018]),
    ("binomial(5e7, 0.3)", 15004000.0, [-9.764323685, -0.114844491, -2.220519549]),
    ("binomial(5e7, 1e-8)", 6.0, [-11.238134538, -0.000001002, -11.164741100]),
    ("binomial(30000, 0.4)", 11700.0, [-11.623343622, -8.495188842, -0.000195514]),
    ("negative_binomial(2000, 0.7)", 9000.0, [-11.712370888, -0.021983443, -3.828060593]),
    ("negative_binomial(4, 1e9)", 2.0, [-1.920558464, -1.435050649, -0.096046464]),
    ("gamma(0.001, 2)", 1e-200, [453.148629548, -0.460633772, -0.996643460]),
    ("gamma(300, 0.1)", 45.0, [-30.234455131, 0.0, -31.457628565]),
    ("gamma(10001, 1)", 9800.0, [-7.551190228, -3.831270111, -0.021920569]),
    ("beta(0.4, 7)", 0.9, [-13.787818302, -0.000000015, -18.044520442]),
    ("beta(20000, 5e6)", 0.004, [9.396059389, -0.335304061, -1.255689392]),
    ("student_t(1, 2, 3)", -9.0, [-6.161220473, -4.867026105, -0.007725988]),
    ("laplace(1, 2)", 4.0, [-2.886294361, -0.118293881, -2.193147181]),
    ("log_normal(1, 0.5)", 2.0, [-1.107255839, -1.310426767, -0.314306622]),
    ("exponential(2)", 3.0, [-5.306852819, -0.002481829, -6.0]),
    ("uniform(1, 5)", 2.0, [-1.386294361, -1.386294361, -0.287682072]),
];

/// Makes the first argument depend on the state, which is a half, so that it is worked out in vectors.
fn varying(call: &str) -> String {
    call.replacen('(', "(2 * x * ", 1)
}

#[test]
fn densities_and_censored_tails_are_exact() {
    for (call, value, exact) in EXACT {
        let limits = ["", "below", "above"];
        for (limit, exact) in limits.into_iter().zip(exact) {
            let censor = if limit.is_empty() {
                String::new()
            } else {
                format!(" | sensors.gauge.censor.{limit}: {value:e}")
            };
            for call in [call.into(), varying(call)] {
                let model = observing(&format!("y ~ {call}{censor}"));
                assert_near(
                    score(&model, &gauge(&model, value)),
                    exact,
                    1e-6,
                    &format!("{call} {limit}"),
                );
            }
        }
    }
}

#[test]
fn certain_and_impossible_counts_are_scored_as_such() {
    let never = f64::NEG_INFINITY;
    for (call, value, exact) in [
        ("binomial(0, 0.3)", 0.0, 0.0),
        ("binomial(70, 1)", 70.0, 0.0),
        ("binomial(70, 0)", 0.0, 0.0),
        ("binomial(70, 1)", 69.0, never),
        ("binomial(70, 0)", 11.0, never),
        ("binomial(7, 0.5)", 8.0, never),
        ("binomial(7, 0.5)", 2.5, never),
        ("negative_binomial(0, 2)", 0.0, 0.0),
        ("negative_binomial(0, 2)", 12.0, never),
        ("gamma(1, 1)", 0.0, 0.0),
        ("gamma(2, 1)", 0.0, never),
        ("beta(1, 1)", 1.0, 0.0),
        ("beta(2, 2)", 1.5, never),
    ] {
        let model = observing(&format!("y ~ {}", varying(call)));
        let got = score(&model, &gauge(&model, value));
        assert!(got == exact || (got - exact).abs() < 1e-9, "{call} at {value}: {got}");
    }
}

#[test]
fn draws_fall_below_a_value_as_often_as_they_should() {
    let certain =
        [("binomial(0, 0.3)", 0.0), ("binomial(70, 1)", 70.0), ("negative_binomial(0, 2)", 0.0)];
    let certain = certain
        .into_iter()
        .flat_map(|(call, value)| [(call, value, 1.0), (call, value - 1.0, 0.0)]);
    for (call, value, probability) in
        EXACT.map(|(call, value, exact)| (call, value, exact[1].exp())).into_iter().chain(certain)
    {
        let model = build(&format!(
            "initial.x: 0.5 | initial.first: {call} | initial.later: 0 | motion.step: 1 | motion.equations: later = {}",
            varying(call)
        ));
        let mut filter = particles(&model, 50_000).build().unwrap();
        filter.predict(1.0, &model.control(&[]).unwrap()).unwrap();
        let all = states(&filter);
        for component in [1, 2] {
            let share = all.iter().filter(|state| state[component] <= value).count() as f64 / 5e4;
            assert_share(share, probability, 50_000, call);
        }
    }
}

#[test]
fn competing_exits_are_multinomial() {
    let model = build(
        "initial.n: 30 | initial.a: 0 | initial.b: 0 | motion.step: 0.5
         | motion.equations: a, b = euler_multinomial(n, 1, 3, dt)
         | sensors.gauge.equations: y, z ~ euler_multinomial(n, 1, 3, 0.5)",
    );
    let (staying, mut filter) = ((-2f64).exp(), particles(&model, 50_000).build().unwrap());
    let [p, q] = [0.25, 0.75].map(|share| share * (1.0 - staying));
    let factorial = |count: u32| (1..=count).map(f64::from).product::<f64>();
    let exact = factorial(30) / (factorial(7) * factorial(19) * factorial(4))
        * p.powi(7)
        * q.powi(19)
        * staying.powi(4);
    assert_near(
        score(&model, &model.scan("gauge", &[7.0, 19.0]).unwrap()),
        exact.ln(),
        1e-9,
        "the density",
    );
    assert_eq!(score(&model, &model.scan("gauge", &[31.0, 0.0]).unwrap()), f64::NEG_INFINITY);
    filter.predict(0.5, &model.control(&[]).unwrap()).unwrap();
    let hits = states(&filter).iter().filter(|state| state[1..] == [7.0, 19.0]).count();
    assert_share(hits as f64 / 5e4, exact, 50_000, "the draws");
}

/// A herd that dwindles, and is counted in part.
struct Herd;

impl StateSpaceModel for Herd {
    type State = [f64; 1];
    type Input = ();
    type Observation = f64;
    const DRAWS: usize = 3;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 1] {
        [noise.negative_binomial(80.0, 10.0)]
    }

    fn sample_transition(&self, [head]: &[f64; 1], step: &Step<()>, noise: &mut Noise) -> [f64; 1] {
        let [eaten, sold] = noise.euler_multinomial(*head, [0.1, 0.05], step.dt);
        [head - eaten - sold + noise.poisson(10.0)]
    }

    fn observation_log_density(&self, [head]: &[f64; 1], seen: &f64) -> f64 {
        binomial_log_density(*seen, *head, 0.6)
    }

    fn residuals(&self, [head]: &[f64; 1], seen: &f64, out: &mut Residuals) {
        out.push_ranked(*seen, 0.6 * head, (0.24 * head).sqrt(), |count| {
            binomial_tails(count, *head, 0.6)[0]
        });
    }
}

#[test]
fn a_model_in_rust_draws_and_ranks_its_counts() {
    let mut filter = ParticleFilter::builder(Herd).particles(100_000).build().unwrap();
    filter.predict(1.0, &()).unwrap();
    // A thinned negative binomial is one of the same size.
    let mean = 80.0 * (-0.15f64).exp();
    let standard = |particle: motes::filter::Particle| {
        (particle.component(0) - mean - 10.0) / (mean + mean * mean / 10.0 + 10.0).sqrt()
    };
    assert_mean(filter.cloud().particles().map(standard), 0.0, 0.01, "the mean");
    assert_mean(
        filter.cloud().particles().map(|own| standard(own).powi(2)),
        1.0,
        0.02,
        "the variance",
    );
    assert!(filter.update(&5.0).unwrap().residuals()[0].standardised() < -2.5);
    assert!(matches!(motes::filter::KalmanFilter::unscented(Herd), Err(Error::Unsupported(_))));
}

/// The residuals of 1,500 readings, and the verdict.
fn judged(truth: &str, assumed: &str) -> (Vec<f64>, motes::track::Verdict) {
    let model = |reading: &str| {
        build(&format!(
            "initial.x: normal(0, 1) | motion.step: 1 | motion.equations: x = normal(0.8 * x, 0.6)
             | sensors.gauge.equations: y ~ {reading}"
        ))
    };
    let (truth, assumed) = (model(truth), model(assumed));
    let mut world = Simulator::new(truth.clone(), 2).unwrap();
    let mut tracker = Tracker::builder(particles(&assumed, 500)).start_time(0).build().unwrap();
    let mut residual = |second: i64| {
        world.predict(1.0, &truth.control(&[]).unwrap()).unwrap();
        let reading = gauge(&assumed, world.observe(&gauge(&truth, 0.0)).unwrap().values()[0]);
        tracker.push_reading(second * SECOND, &reading).unwrap().residuals()[0].standardised()
    };
    ((1..=1500).map(&mut residual).collect(), tracker.health().verdict)
}

#[test]
fn quantile_residuals_are_standard_normal_only_under_the_right_model() {
    for reading in [
        "poisson(exp(x) / 3)",
        "negative_binomial(20 * exp(x), 3)",
        "bernoulli(normal_cdf(x))",
        "categorical(1, exp(x), 2)",
        "gamma(0.5, exp(x))",
        "normal(x, 1) | sensors.gauge.censor.below: 0.3",
    ] {
        let (residuals, verdict) = judged(reading, reading);
        assert_mean(residuals.iter().copied(), 0.0, 0.04, reading);
        assert_mean(residuals.iter().map(|z| z * z), 1.0, 0.06, reading);
        assert_eq!(verdict, motes::track::Verdict::Ok, "{reading}");
    }
    for truth in ["negative_binomial(20 * exp(x / 5), 3)", "poisson(40 * exp(x / 5))"] {
        assert_ne!(
            judged(truth, "poisson(20 * exp(x / 5))").1,
            motes::track::Verdict::Ok,
            "{truth}"
        );
    }
}

#[test]
fn counts_stay_whole_through_jitter_and_moves_and_their_rate_is_learnt() {
    let model = build(
        "parameters.keep: uniform(0, 1) | parameters.first: binomial(1, 0.5) | initial.n: 400 + 0 * first
         | motion.step: 1 | motion.equations: n = binomial(n, keep) | sensors.gauge.equations: y ~ binomial(n, 1)",
    );
    let mut filter =
        particles(&model, 40_000).rejuvenation(Rejuvenation::in_noise_space(2)).build().unwrap();
    for seen in [330.0, 260.0, 210.0] {
        filter.step(1.0, &model.control(&[]).unwrap(), &gauge(&model, seen)).unwrap();
        assert!(
            states(&filter).iter().all(|state| state[0].fract() == 0.0 && state[2].fract() == 0.0)
        );
    }
    // 800 of 990 were kept, so the posterior is a beta distribution with a standard deviation of 0.0125.
    // Regularisation widens a cloud that so sharp a reading has thinned, so it is only held to that.
    assert_near(filter.estimate().mean()[1], 801.0 / 992.0, 2.0 * 0.0125, "the rate");
}

#[test]
fn a_misused_distribution_is_blamed_at_its_call() {
    for (text, call) in [
        ("x = 1 + binomial(2.5, x / 9)", "binomial(2.5, x / 9)"),
        ("x = binomial(x - 5, 0.5)", "binomial(x - 5, 0.5)"),
        ("x = gamma(2, 1) + binomial(3, x)", "binomial(3, x)"),
        ("x = negative_binomial(-x, 2)", "negative_binomial(-x, 2)"),
        ("x = beta(1, -x)", "beta(1, -x)"),
        ("x, y = euler_multinomial(x, 1, -x, dt); x = x + y", "euler_multinomial(x, 1, -x, dt)"),
        ("x = euler_multinomial(x, 1, 2, dt)", "euler_multinomial(x, 1, 2, dt)"),
    ] {
        let model =
            define(&format!("initial.x: 2 | motion.step: 1 | motion.equations: {text}")).build();
        let outcome = model
            .and_then(|model| particles(&model, 300).build()?.predict(1.0, &model.control(&[])?));
        let Err(Error::Model(error)) = outcome else { panic!("{text}: {outcome:?}") };
        assert_eq!(&text[error.span.unwrap()], call);
    }
}

const WEEKLY: &str =
    "initial.cases: 0 | motion.step: 0.1 | motion.equations: cases = cases + t * dt
    | motion.reset.states: [cases] | sensors.gauge.equations: y ~ normal(cases, 1)";

#[test]
fn a_long_run_in_and_a_missing_reading_leave_one_intervals_count() {
    for intervals in
        ["motion.reset.every: 7 | motion.reset.at: 3", "motion.reset.interval: floor((t + 4) / 7)"]
    {
        let model = build(&format!("{WEEKLY} | {intervals}"));
        let mut tracker = Tracker::builder(particles(&model, 9)).start_time(0).build().unwrap();
        for day in [31, 38, 59] {
            tracker.push_reading(day * SECOND, &gauge(&model, 7.0 * (day as f64 - 3.45))).unwrap();
            assert_near(
                tracker.estimate().mean()[0],
                7.0 * (day as f64 - 3.45),
                1e-9,
                "a week's cases",
            );
        }
        let outcome = tracker.push_reading(61 * SECOND, &gauge(&model, 0.0));
        assert!(matches!(outcome, Err(Error::Model(error)) if error.key == "motion.reset"));
        assert_eq!(tracker.time(), Some(59 * SECOND));
    }
}

#[test]
fn a_long_gap_is_taken_in_equal_steps() {
    let model = build("initial.x: 1 | motion.max_step: 0.3 | motion.equations: x = x * (1 + dt)");
    let mut tracker = Tracker::builder(particles(&model, 9)).start_time(0).build().unwrap();
    tracker.advance_to(SECOND).unwrap();
    tracker.advance_to(16 * SECOND / 10).unwrap();
    assert_near(tracker.estimate().mean()[0], 1.25f64.powi(4) * 1.3 * 1.3, 1e-12, "the growth");
}
