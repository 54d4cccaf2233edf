//! Marginalised particles and the extended filter, against Kalman's answer, an enumeration and plain particles.

use motes::filter::KalmanFilter;
use motes::math::{normal_log_density, normal_quantile};
use motes::model::LinearPart;
use motes::nalgebra::{DMatrix, DVector};
use motes::smooth::Smoother;
use motes::{
    EquationModel, Error, Estimate, Generator, Noise, ParticleFilter, Recording, Residuals,
    Simulator, StateSpaceModel, Step, Tracker,
};

use crate::late::{TIMINGS, delayed, events, push};
use crate::support::*;

fn marginalised(model: &EquationModel, count: usize, seed: u64) -> ParticleFilter<EquationModel> {
    particles(model, count).marginalise(true).seed(seed).build().unwrap()
}

fn names(filter: &ParticleFilter<EquationModel>) -> Vec<&str> {
    filter.marginalised().iter().map(|&own| filter.components()[own].name()).collect()
}

/// About a third of the entries are zero.
fn sparse(rows: usize, columns: usize, generator: &mut Generator) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| {
        if generator.uniform() < 0.35 { 0.0 } else { 0.5 * generator.normal() }
    })
}

fn combination(matrix: &DMatrix<f64>, row: usize, name: &str) -> String {
    (0..matrix.ncols())
        .map(|column| format!(" + ({:e}) * {name}{column}", matrix[(row, column)]))
        .collect()
}

#[track_caller]
fn assert_moments(estimate: &Estimate, mean: &DVector<f64>, covariance: &DMatrix<f64>) {
    for (own, exact) in
        estimate.mean().iter().chain(estimate.covariance()).zip(mean.iter().chain(covariance))
    {
        assert_near(*own, *exact, 1e-7 * (1.0 + exact.abs()), "a moment");
    }
}

#[test]
fn any_linear_model_gives_kalmans_answer_to_rounding() {
    let mut generator = Generator::new(1);
    for _ in 0..40 {
        let (size, draws, channels) = (
            1 + pick(&mut generator, 6),
            1 + pick(&mut generator, 4),
            1 + pick(&mut generator, 10),
        );
        let [moves, noise, mut sees] = [(size, size), (size, draws), (channels, size)]
            .map(|(rows, columns)| sparse(rows, columns, &mut generator));
        sees.column_mut(0).add_scalar_mut(0.3);
        let lines = |count: usize, line: &dyn Fn(usize) -> String| {
            (0..count).map(line).collect::<Vec<_>>().join("; ")
        };
        let motion = [
            lines(draws, &|own| format!("w{own} = normal(0, 1)")),
            lines(size, &|own| {
                format!(
                    "n{own} = 1{}{}",
                    combination(&moves, own, "s"),
                    combination(&noise, own, "w")
                )
            }),
            lines(size, &|own| format!("s{own} = n{own}")),
        ];
        let sensor = lines(channels, &|own| {
            format!("y{own} ~ normal(0{}, 0.7)", combination(&sees, own, "s"))
        });
        let builder = define(&format!(
            "motion.step: 1 | motion.equations: {} | sensors.gauge.equations: {sensor}",
            motion.join("; ")
        ));
        let model = (0..size)
            .fold(builder, |builder, own| builder.set(&format!("initial.s{own}"), "normal(1, 2)"))
            .build()
            .unwrap();
        let (mut filter, control) = (marginalised(&model, 300, 0), model.control(&[]).unwrap());
        let mut extended = KalmanFilter::extended(model.clone()).unwrap();
        let (mut mean, mut covariance, mut exact) =
            (DVector::repeat(size, 1.0), DMatrix::identity(size, size) * 4.0, 0.0);
        for _ in 0..6 {
            (mean, covariance) = (
                (&moves * mean).add_scalar(1.0),
                &moves * covariance * moves.transpose() + &noise * noise.transpose(),
            );
            let values: Vec<_> = (0..channels)
                .map(|own| {
                    if own > 0 && generator.uniform() < 0.3 { f64::NAN } else { generator.normal() }
                })
                .collect();
            for (row, value) in sees.row_iter().zip(&values).filter(|pair| !pair.1.is_nan()) {
                let (across, miss) = (&covariance * row.transpose(), value - (row * &mean)[0]);
                let variance = (row * &across)[0] + 0.49;
                exact += normal(miss, variance.sqrt());
                (mean, covariance) = (
                    mean + &across * (miss / variance),
                    covariance - &across * across.transpose() / variance,
                );
            }
            let reading = model.scan("gauge", &values).unwrap();
            filter.step(1.0, &control, &reading).unwrap();
            extended.step(1.0, &control, &reading).unwrap();
            [filter.estimate(), extended.estimate()]
                .into_iter()
                .for_each(|own| assert_moments(own, &mean, &covariance));
        }
        for own in [filter.log_likelihood(), extended.log_likelihood()] {
            assert_near(own, exact, 1e-7 * exact.abs(), "the log-likelihood");
        }
        let quantile = mean[0] + normal_quantile(0.1) * covariance[0].sqrt();
        assert_near(
            filter.quantile(0, 0.1).unwrap(),
            quantile,
            1e-6 * (1.0 + quantile.abs()),
            "a quantile",
        );
    }
}

#[test]
fn a_jumping_level_matches_the_sum_over_all_its_histories() {
    let model = build(
        "initial.x: normal(0, 1) | motion.step: 1 | motion.equations: x = normal(x, if(bernoulli(0.3), 3, 0.2))
         | sensors.gauge.equations: y ~ normal(x, 1)",
    );
    let log = [0.3, 2.9, 2.0, -0.5, 0.4];
    let mut histories = vec![[1.0, 0.0, 1.0]];
    for value in log {
        let branches = |[weight, mean, variance]: [f64; 3]| {
            [(0.3, 9.0), (0.7, 0.04)].map(|(chance, noise)| {
                let gain = (variance + noise) / (variance + noise + 1.0);
                [
                    weight * chance * normal(value - mean, (variance + noise + 1.0).sqrt()).exp(),
                    mean + gain * (value - mean),
                    gain,
                ]
            })
        };
        histories = histories.into_iter().flat_map(branches).collect();
    }
    let total: f64 = histories.iter().map(|own| own[0]).sum();
    let average = |of: &dyn Fn(f64, f64) -> f64| {
        histories.iter().map(|own| own[0] * of(own[1], own[2])).sum::<f64>() / total
    };
    let run = |seed| {
        let mut filter = marginalised(&model, 2000, seed);
        log.iter().for_each(|&value| {
            _ = filter.step(1.0, &model.control(&[]).unwrap(), &gauge(&model, value)).unwrap()
        });
        let quantile = filter.quantile(0, 0.9).unwrap();
        let drawn: f64 =
            filter.cloud().particles().map(|own| own.weight() * own.component(0).powi(2)).sum();
        let (mean, sd) = (filter.estimate().mean()[0], filter.estimate().sd(0));
        let below =
            average(&|mean, variance| motes::math::normal_cdf((quantile - mean) / variance.sqrt()));
        [filter.log_likelihood().exp() / total, mean, mean * mean + sd * sd, drawn, below]
    };
    let (runs, square): (Vec<_>, _) =
        ((0..40).map(run).collect(), average(&|mean, variance| mean * mean + variance));
    for (index, exact) in
        [1.0, average(&|mean, _| mean), square, square, 0.9].into_iter().enumerate()
    {
        assert_mean(runs.iter().map(|run| run[index]), exact, 0.01, &format!("figure {index}"));
    }
}

#[test]
fn any_mixed_model_agrees_with_plain_particles() {
    let (mut generator, mut splits) = (Generator::new(2), 0);
    let states = ["a", "b", "c", "d"];
    for _ in 0..24 {
        let mut sum = |count: usize| {
            let term = |_| {
                let [u, v] = [(); 2].map(|()| states[pick(&mut generator, 4)]);
                match pick(&mut generator, 10) {
                    0 => format!("0.6 * sin({u})"),
                    1 => format!("0.5 * {u} * cos(a)"),
                    2 => format!("if(a > 0, 0.4 * {u}, 0.3 * {v})"),
                    3 if pick(&mut generator, 2) == 0 => format!("0.1 * {u} * {v}"),
                    4 => "rate * 0.5".into(),
                    _ => format!("({:.2}) * {u}", generator.uniform() - 0.5),
                }
            };
            (0..count).map(term).collect::<Vec<_>>().join(" + ")
        };
        let model = build(&format!(
            "parameters.rate: normal(0, 1) | initial.a: normal(0, 1) | initial.b: normal(a, 1) | initial.c: uniform(-1, 1) | initial.d: 1
             | motion.step: 1 | motion.equations: w = normal(0, 0.5); a = {} + w; b = {} + w * cos(c); c = {} + laplace(0, 0.2); d = normal({}, 0.4)
             | sensors.gauge.equations: y ~ normal({} + 0 * rate, 1); z ~ normal({}, 1 + 0.3 * sin(a))",
            sum(2), sum(2), sum(2), sum(2), sum(2), sum(1),
        ));
        let (mut truth, control) =
            (Simulator::new(model.clone(), 3).unwrap(), model.control(&[]).unwrap());
        let like = model.scan("gauge", &[0.0, 0.0]).unwrap();
        let log: Vec<_> = (0..4)
            .map(|_| truth.predict(1.0, &control).and_then(|()| truth.observe(&like)).unwrap())
            .collect();
        let run = |marginalise: bool, seed: u64| {
            let filter =
                particles(&model, 3000).marginalise(marginalise).regularisation(0.0).seed(seed);
            let mut filter = filter.build().unwrap();
            log.iter().for_each(|reading| _ = filter.step(1.0, &control, reading).unwrap());
            let estimate = filter.estimate().clone();
            [&[filter.log_likelihood()], estimate.mean(), estimate.covariance()].concat()
        };
        splits += marginalised(&model, 9, 0).marginalised().len();
        let pairs: Vec<_> = (0..16).map(|seed| (run(true, seed), run(false, 99 + seed))).collect();
        for figure in 0..pairs[0].0.len() {
            let (gap, error) =
                mean_and_error(pairs.iter().map(|(own, plain)| own[figure] - plain[figure]));
            assert!(
                gap.abs() <= TOLERANCE * error + 1e-9,
                "figure {figure} is {gap} ± {error} off in {model:?}"
            );
        }
    }
    assert!(splits >= 40, "{splits}");
}

#[test]
fn the_largest_linear_set_is_found_and_nothing_more() {
    for (sensor, expected) in [
        ("normal(a + b + c, 1)", &["a", "b", "c"][..]),
        ("normal(a * b + a * c, 1)", &["b", "c"]),
        ("normal(a / b + c, 1)", &["a", "c"]),
        ("normal(a * a + b, 1 + c^2)", &["b"]),
        ("normal(if(a > 0, b, c), 1)", &["b", "c"]),
        ("student_t(a, 1, 4); z ~ wrapped_normal(b, 1)", &["c"]),
        ("normal(a, 1) | sensors.gauge.censor.below: 0", &["b", "c"]),
        (
            "normal(a + b, 1) | sensors.gauge.clutter.share: 0.1 | sensors.gauge.clutter.density: 1",
            &["c"],
        ),
        ("normal(a + b + c, 1) | initial.c: uniform(0, 1) | states.b: angle", &["a"]),
    ] {
        let model = build(&format!(
            "initial.a: normal(0, 1) | initial.b: normal(3, 1) | initial.c: normal(0, 1) | motion.equations: a = a | sensors.gauge.equations: y ~ {sensor}"
        ));
        assert_eq!(names(&marginalised(&model, 9, 0)), expected, "{sensor}");
    }
}

#[test]
fn late_readings_checkpoints_and_threads_leave_no_trace() {
    let mut generator = Generator::new(4);
    for (timing, quasi) in TIMINGS.into_iter().zip([false, true, false]) {
        let model = build(&format!(
            "initial.x: normal(0, 1) | initial.v: normal(0, 1) | parameters.bias: normal(0, 1) | motion.timing: {timing}
             | motion.equations: v = normal(v + row.push * share / 9, sqrt(dt)); x = normal(x + v * dt * cos(x), sqrt(dt))
             | sensors.gauge.equations: y ~ normal(sin(x) + bias, 0.3) | sensors.other.equations: y ~ normal(v, 1)"
        ));
        let fresh = |marginalise| {
            Tracker::builder(particles(&model, 300).marginalise(marginalise).quasi(quasi))
                .start_time(0)
                .window(3.0)
                .build()
                .unwrap()
        };
        // A plain tracker's checkpoint goes on as plain particles, in one that would marginalise.
        for marginalise in [true, false] {
            let (events, mut ordered, mut shuffled) =
                (events(&mut generator), fresh(marginalise), fresh(marginalise));
            events.iter().for_each(|&event| push(&mut ordered, event).unwrap());
            for (index, event) in delayed(&events, timing, &mut generator).into_iter().enumerate() {
                if index % 17 == 0 {
                    let saved = shuffled.checkpoint().unwrap();
                    shuffled = fresh(true);
                    shuffled.restore(&saved).unwrap();
                }
                push(&mut shuffled, event).unwrap();
            }
            assert!(bits(&mut ordered) == bits(&mut shuffled), "{timing}");
            assert_eq!(
                names(shuffled.filter().unwrap()),
                ["v", "bias"][..2 * usize::from(marginalise)]
            );
            assert_eq!(fresh(false).restore(&shuffled.checkpoint().unwrap()).is_err(), marginalise);
        }
        let [one, two] = [1, 2].map(|threads| {
            let mut filter = particles(&model, 30_000)
                .marginalise(true)
                .quasi(quasi)
                .threads(threads)
                .build()
                .unwrap();
            (0..4).for_each(|_| {
                _ = filter
                    .step(0.5, &model.control(&[("push", 1.0)]).unwrap(), &gauge(&model, 1.5))
                    .unwrap()
            });
            fingerprint(&filter)
        });
        assert!(one == two);
    }
}

#[test]
fn a_linear_model_is_smoothed_exactly() {
    let (model, mut log) = (walk(1.0, 1.0, 1.0), Recording::new(0.0));
    log.predict(1.0, model.control(&[]).unwrap());
    log.update(gauge(&model, 3.0));
    let smoothed = Smoother::new(particles(&model, 50).marginalise(true)).run(&log).unwrap();
    assert_moments(
        &smoothed.estimates[0],
        &DVector::repeat(1, 1.0),
        &DMatrix::repeat(1, 1, 2.0 / 3.0),
    );
}

/// A phase that a rate drives, read through a sine with an offset. `bend` spoils the offset's linearity.
struct Tone {
    bend: f64,
}

impl StateSpaceModel for Tone {
    type State = [f64; 3];
    type Input = ();
    type Observation = f64;
    const DRAWS: usize = 2;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 3] {
        [0.3 * noise.normal(), 0.5 + 0.2 * noise.normal(), noise.normal()]
    }

    fn sample_transition(
        &self,
        [phase, rate, offset]: &[f64; 3],
        _: &Step<()>,
        noise: &mut Noise,
    ) -> [f64; 3] {
        [
            phase + rate + 0.1 * noise.normal(),
            rate + 0.05 * noise.normal(),
            offset + self.bend * offset * offset,
        ]
    }

    fn observation_log_density(&self, [phase, _, offset]: &[f64; 3], value: &f64) -> f64 {
        normal_log_density(*value, phase.sin() + offset, 0.3)
    }

    fn residuals(&self, [phase, _, offset]: &[f64; 3], value: &f64, out: &mut Residuals) {
        out.push(*value, phase.sin() + offset, 0.3);
    }

    fn linear_part(&self) -> Option<LinearPart> {
        Some(LinearPart::new(&[1, 2], &[1, 2], &[0, 1]))
    }
}

#[test]
fn a_model_in_rust_declares_its_linear_part_and_is_held_to_it() {
    let run = |marginalise: bool, seed: u64| {
        let mut filter = ParticleFilter::builder(Tone { bend: 0.0 })
            .particles(3000)
            .marginalise(marginalise)
            .seed(seed)
            .build()
            .unwrap();
        [0.9, 1.4, 1.3, 1.2, 0.7]
            .iter()
            .for_each(|value| _ = filter.step(1.0, &(), value).unwrap());
        assert_eq!(filter.marginalised().len(), 2 * usize::from(marginalise));
        let estimate = filter.estimate().clone();
        [&[filter.log_likelihood()], estimate.mean(), estimate.covariance()].concat()
    };
    let pairs: Vec<_> = (0..30).map(|seed| (run(true, seed), run(false, 99 + seed))).collect();
    (0..13).for_each(|figure| {
        assert_mean(
            pairs.iter().map(|(own, plain)| own[figure] - plain[figure]),
            0.0,
            0.02,
            "a figure",
        )
    });
    let outcome = ParticleFilter::builder(Tone { bend: 0.01 }).build().unwrap().predict(1.0, &());
    assert!(matches!(outcome, Err(Error::Unsupported(reason)) if reason.contains("not linear")));
}

#[test]
fn the_extended_filter_takes_slopes_at_the_mean() {
    let model = build(
        "initial.x: normal(2, 0.1) | motion.step: 1 | motion.equations: x = x^2 + uniform(0, 0.001)
         | sensors.gauge.equations: y ~ normal(ln(x), 0.1)",
    );
    let mut tracker = Tracker::extended(model.clone()).start_time(0).build().unwrap();
    tracker.push_reading(SECOND, &gauge(&model, 4f64.ln() + 0.2)).unwrap();
    assert_near(tracker.estimate().mean()[0], 4.4, 1e-3, "the mean");
    assert_near(tracker.estimate().covariance()[0], 0.08, 1e-4, "the variance");
}

#[test]
fn a_variance_that_overflows_is_blamed_on_its_state() {
    for factor in ["1e10", "1e10 * (2 + sin(turn))"] {
        let model = build(&format!(
            "initial.turn: uniform(0, 1) | initial.level: normal(0, 1) | motion.step: 1
             | motion.equations: turn = sin(turn); level = level * {factor}"
        ));
        let mut filter = particles(&model, 300).marginalise(true).build().unwrap();
        let failure = (0..20).find_map(|_| filter.predict(1.0, &Default::default()).err());
        assert!(
            matches!(failure, Some(motes::Error::InvalidState { component: 1, .. })),
            "{failure:?}"
        );
    }
}
