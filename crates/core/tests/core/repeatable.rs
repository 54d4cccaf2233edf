//! A seed fixes every bit of a run.

use motes_core::ParticleFilter;

use crate::linear::{Calls, LOG, Linear};
use crate::support::{PROPOSALS, RESAMPLERS, fingerprint};

fn finish(mut filter: ParticleFilter<Linear>, calls: Calls) -> Vec<u64> {
    for row in LOG {
        calls.feed(&mut filter, row);
    }
    fingerprint(&filter)
}

#[test]
fn filters_stepped_in_turn_do_not_disturb_each_other() {
    for scheme in RESAMPLERS {
        let build = |seed| {
            ParticleFilter::builder(Linear::full()).resampler(scheme).seed(seed).build().unwrap()
        };
        let (mut first, mut second) = (build(5), build(5));
        for row in LOG {
            assert_eq!(Calls::Step.feed(&mut first, row), Calls::Step.feed(&mut second, row));
        }
        let alone = finish(build(5), Calls::Step);
        assert!(fingerprint(&first) == alone && fingerprint(&second) == alone, "{}", scheme.0);
        assert!(finish(build(6), Calls::Step) != alone, "{}", scheme.0);
    }
}

#[test]
fn a_proposal_acts_alike_in_one_call_and_in_two() {
    for aim in &PROPOSALS[1..] {
        let run = |calls| finish(aim.builder(Linear::full()).build().unwrap(), calls);
        assert!(run(Calls::Step) == run(Calls::PredictThenUpdate), "{aim:?}");
    }
}

#[cfg(feature = "threads")]
#[test]
fn two_threads_give_the_same_bits_as_one() {
    use motes_core::filter::Rejuvenation;
    use motes_core::sampling::RandomWalk;

    for aim in PROPOSALS {
        for variant in 0..4 {
            let run = |threads| {
                // A smaller cloud would stay on one thread. The sensor is sharp enough to be tempered.
                let model = Linear::full().with_sensor_sds([0.3, 0.5]);
                let builder = aim.builder(model).particles(25_001).threads(threads);
                let builder = match variant {
                    0 => builder,
                    1 => builder.rejuvenation(Rejuvenation::in_noise_space(2)),
                    2 => builder.rejuvenation(Rejuvenation::with_move(RandomWalk)),
                    _ => builder.regularisation(0.3),
                };
                finish(builder.resampler(RESAMPLERS[variant]).build().unwrap(), Calls::Step)
            };
            assert!(run(1) == run(2), "{aim:?}, variant {variant}");
        }
    }
    // Large enough for the threads to share the resampling too, and to write past the caches.
    let run = |threads| {
        let builder = ParticleFilter::builder(Linear::full()).particles(400_001).threads(threads);
        finish(builder.build().unwrap(), Calls::Step)
    };
    assert!(run(1) == run(2));
}
