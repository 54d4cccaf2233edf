//! The order of arrival, looking ahead and failed calls leave no trace.

use motes::filter::Rejuvenation;
use motes::{EquationModel, Generator, Tracker};

use crate::support::*;

/// A time, a source (two sensors, then the control) and a value.
pub type Event = (i64, usize, f64);

pub const TIMINGS: [&str; 3] = ["held", "preceding", "increment"];

pub fn model(timing: &str) -> EquationModel {
    build(&format!(
        "initial.x: normal(0, 1) | motion.timing: {timing}
         | motion.equations: x = normal(x + row.push * share * sqrt(row.push + 9) / 30, sqrt(dt))
         | sensors.gauge.equations: y ~ normal(x, 0.3) | sensors.other.equations: y ~ normal(x, sqrt(y + 9) / 5)"
    ))
}

/// Variants 0 to 5 are the proposals, of which the odd ones rejuvenate; 6 is the unscented filter.
pub fn tracker(model: &EquationModel, variant: usize, window: f64) -> Tracker<EquationModel> {
    let builder = PROPOSALS.get(variant).map_or(Tracker::unscented(model.clone()), |aim| {
        let filter = aim.builder(model.clone()).particles(70).seed(5);
        let moves = Rejuvenation::in_noise_space(3);
        Tracker::builder(if variant % 2 == 1 { filter.rejuvenation(moves) } else { filter })
    });
    builder.start_time(0).window(window).build().unwrap()
}

pub fn push(
    tracker: &mut Tracker<EquationModel>,
    (time, source, value): Event,
) -> motes::Result<()> {
    let model = tracker.model().clone();
    match ["gauge", "other"].get(source) {
        Some(sensor) => tracker.push_reading(time, &model.scan(sensor, &[value])?).map(drop),
        None => tracker.push_control(time, &model.control(&[("push", value)])?).map(drop),
    }
}

/// In order of time, on a grid so that sources often share a stamp.
pub fn events(generator: &mut Generator) -> Vec<Event> {
    let all = (1..60).flat_map(|tick| (0..3).map(move |source| (tick * SECOND / 10, source)));
    let drawn = all.map(|(time, source)| (generator.uniform(), (time, source, generator.normal())));
    drawn.filter(|(chance, _)| *chance < 0.5).map(|(_, event)| event).collect()
}

/// Delays each by up to half a second. Controls that describe the past have to keep their order.
pub fn delayed(events: &[Event], timing: &str, generator: &mut Generator) -> Vec<Event> {
    let mut arrivals = events.to_vec();
    arrivals.sort_by_cached_key(|&(time, source, _)| {
        time + if source == 2 && timing != "held" {
            0
        } else {
            pick(generator, 6) as i64 * SECOND / 10
        }
    });
    arrivals
}

#[test]
fn any_order_of_arrival_gives_the_same_bits() {
    let mut generator = Generator::new(6);
    for timing in TIMINGS {
        for variant in (0..7).cycle().take(21) {
            let (model, events) = (model(timing), events(&mut generator));
            let [ordered, shuffled] = [events.clone(), delayed(&events, timing, &mut generator)]
                .map(|events| {
                    let mut tracker = tracker(&model, variant, 3.0);
                    events.into_iter().for_each(|event| push(&mut tracker, event).unwrap());
                    (bits(&mut tracker), tracker.counts().collect::<Vec<_>>())
                });
            assert!(ordered == shuffled, "{timing}, variant {variant}");
        }
    }
}

#[test]
fn a_reading_on_the_edge_of_the_window_keeps_its_place_among_equal_stamps() {
    let run = |order: [(i64, usize); 3]| {
        let mut tracker = tracker(&model("held"), 0, 1.0);
        order.into_iter().for_each(|(second, source)| {
            push(&mut tracker, (second * SECOND, source, 0.5)).unwrap()
        });
        bits(&mut tracker)
    };
    assert!(run([(1, 0), (1, 1), (2, 0)]) == run([(1, 1), (2, 0), (1, 0)]));
}

#[test]
fn a_full_history_shortens_the_window_and_changes_nothing_else() {
    let model = model("held");
    let [small, large] = [16, 1024].map(|capacity| {
        let mut tracker = Tracker::builder(particles(&model, 50))
            .window(100.0)
            .capacity(capacity)
            .build()
            .unwrap();
        (0..200).for_each(|tick| push(&mut tracker, (tick * 1000, 0, 0.1)).unwrap());
        let bits = bits(&mut tracker);
        push(&mut tracker, (500, 0, 0.1)).unwrap();
        (bits, tracker.counts().next().unwrap().late)
    });
    assert!(small.0 == large.0 && (small.1, large.1) == (1, 0));
}

#[test]
fn looking_ahead_and_failed_pushes_change_nothing() {
    let mut generator = Generator::new(7);
    for (timing, window) in TIMINGS.into_iter().flat_map(|timing| [(timing, 0.0), (timing, 1.0)]) {
        for variant in 0..7 {
            let model = model(timing);
            let [mut calm, mut troubled] = [(); 2].map(|()| tracker(&model, variant, window));
            for event in events(&mut generator) {
                push(&mut calm, event).unwrap();
                push(&mut troubled, event).unwrap();
                let now = troubled.time().unwrap();
                troubled.estimate_at(now + SECOND).unwrap();
                // The model takes the square root of these values, plus 9.
                for time in [0.max(now - (window * 4e8) as i64), now + SECOND] {
                    assert!(push(&mut troubled, (time, 1, -10.0)).is_err());
                }
                assert!(timing == "held" || push(&mut troubled, (now + SECOND, 2, -10.0)).is_err());
            }
            assert!(
                bits(&mut calm) == bits(&mut troubled),
                "{timing}, {window}, variant {variant}"
            );
            assert!(calm.counts().eq(troubled.counts()));
        }
    }
}

#[test]
fn extreme_times_and_values_give_an_error_or_a_usable_tracker() {
    let times = [i64::MIN, i64::MIN + 1, -SECOND, 0, 1, SECOND, i64::MAX - 1, i64::MAX];
    let values = [0.0, 1.0, -1e6, 1e-320, 1e100, f64::MAX, f64::MIN, f64::INFINITY, f64::NAN];
    let mut generator = Generator::new(8);
    for round in 0..840 {
        let model = model(TIMINGS[round % 3]);
        let mut tracker = match round % 8 {
            7 => Tracker::builder(particles(&model, 20)).window(1e6).build().unwrap(),
            variant => tracker(&model, variant, (round / 8 % 2) as f64),
        };
        for _ in 0..10 {
            let event = (
                times[pick(&mut generator, 8)],
                pick(&mut generator, 3),
                values[pick(&mut generator, 9)],
            );
            let before = bits(&mut tracker);
            assert!(
                push(&mut tracker, event).is_ok() || bits(&mut tracker) == before,
                "round {round}: {event:?}"
            );
            _ = (tracker.estimate_at(i64::MAX).is_ok(), tracker.health());
            let sound =
                tracker.estimate().mean()[0].is_finite() && !tracker.log_likelihood().is_nan();
            assert!(sound, "round {round}: {event:?}");
        }
    }
}
