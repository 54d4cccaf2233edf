//! One model written three ways, and what `Profile` says of each.

use motes::math::{normal_log_density, sin_cos};
use motes::rand::RngExt;
use motes::rand_distr::StandardNormal;
use motes::{Noise, Profile, StateSpaceModel, Step};

struct Pendulum<const STD_SINE: bool, const RAND_DISTR: bool>;

impl<const STD_SINE: bool, const RAND_DISTR: bool> StateSpaceModel
    for Pendulum<STD_SINE, RAND_DISTR>
{
    type State = [f64; 2];
    type Input = ();
    type Observation = f64;

    fn sample_initial(&self, noise: &mut Noise) -> [f64; 2] {
        [noise.normal(), noise.normal()]
    }

    #[inline(always)]
    fn sample_transition(
        &self,
        &[angle, rate]: &[f64; 2],
        step: &Step<()>,
        noise: &mut Noise,
    ) -> [f64; 2] {
        let sine = if STD_SINE { angle.sin() } else { sin_cos(angle).0 };
        let mut shock =
            || 0.1 * if RAND_DISTR { noise.sample(StandardNormal) } else { noise.normal() };
        [angle + rate * step.dt + shock(), rate - sine * step.dt + shock()]
    }

    #[inline(always)]
    fn observation_log_density(&self, [angle, _]: &[f64; 2], seen: &f64) -> f64 {
        normal_log_density(*seen, *angle, 0.1)
    }
}

fn main() -> motes::Result<()> {
    println!("tuned\n{}", Profile::of(&Pendulum::<false, false>, 0.1, &(), &0.5)?);
    println!("the sine of std\n{}", Profile::of(&Pendulum::<true, false>, 0.1, &(), &0.5)?);
    println!("rand_distr\n{}", Profile::of(&Pendulum::<false, true>, 0.1, &(), &0.5)?);
    Ok(())
}
