//! Runs a per-particle model over a block, in loops that vectorise once its methods are inlined.

use super::{
    Capabilities, Description, Evidence, MAX_RESIDUALS, Model, ResidualBlock, Residuals,
    SCATTER_DRAWS, Scan, Scratch, Sealed, State, StateSpaceModel, Step,
};
use crate::error::{Result, require};
use crate::math::lanes::{BLOCK, Column, Draws, Interleaved, lanes, vectorised};
use crate::random::{Generator, Noise};

#[inline(always)]
fn load<S: State>(columns: &[Column], lane: usize) -> S {
    S::from_components(
        #[inline(always)]
        |index| columns[index][lane],
    )
}

#[inline(always)]
fn store<S: State>(state: &S, columns: &mut [Column], lane: usize) {
    for index in 0..S::SIZE {
        columns[index][lane] = state.component(index);
    }
}

/// Hashed draws need at least one normal to hash.
const fn draws<M: StateSpaceModel>() -> usize {
    if M::DRAWS == 0 { 1 } else { M::DRAWS }
}

// These two are called through a pointer, so that they are inlined late. The optimiser then knows
// that the output aliases nothing, and takes work on the model or the observation out of the loop.
#[inline(always)]
fn transition<M: StateSpaceModel>(
    model: &M,
    from: &[Column],
    step: &Step<M::Input>,
    noise: &[Draws],
    out: &mut [Column],
    len: usize,
) -> bool {
    let (from, out) = (&from[..M::State::SIZE], &mut out[..M::State::SIZE]);
    let (noise, mut hashed) = (&noise[..draws::<M>()], false);
    for lane in lanes(len) {
        let mut noise = Noise::new(noise, lane);
        store(&model.sample_transition(&load(from, lane), step, &mut noise), out, lane);
        hashed |= noise.hashed();
    }
    hashed
}

#[inline(always)]
fn score<M: StateSpaceModel>(
    model: &M,
    states: &[Column],
    observation: &M::Observation,
    out: &mut Column,
    len: usize,
) {
    let states = &states[..M::State::SIZE];
    let mut turns = Interleaved::default();
    for lane in lanes(len) {
        out[lane] = model.observation_log_density(&load(states, lane), observation);
        turns.note(out[lane].to_bits());
    }
    turns.finish();
}

impl<M: StateSpaceModel> Sealed for M {}

impl<M: StateSpaceModel> Model for M {
    type Input = <M as StateSpaceModel>::Input;
    type Observation = <M as StateSpaceModel>::Observation;

    fn description(&self) -> Description {
        let offered = self.capabilities();
        Description {
            controls: offered.values.map(|values| values.control_columns()).unwrap_or_default(),
            inertial: offered.inertial.map(|inertial| inertial.states()),
            components: (0..M::State::SIZE).map(|index| self.component(index)).collect(),
            sensors: self.sensors(),
            draws: draws::<M>(),
            start_draws: M::State::SIZE.max(offered.scanner.map_or(0, |_| SCATTER_DRAWS)),
            starts_unknown: self.starts_unknown(),
            fixed_step: self.fixed_step(),
            timing: self.timing(),
            linear_part: self.linear_part(),
            ..Description::default()
        }
    }

    fn initial_block(&self, noise: &[Draws], out: &mut [Column], scratch: &mut Scratch) {
        let (noise, out) = (&noise[..M::State::SIZE], &mut out[..M::State::SIZE]);
        for lane in lanes(scratch.len) {
            let mut noise = Noise::new(noise, lane);
            store(&self.sample_initial(&mut noise), out, lane);
            scratch.hashed |= noise.hashed();
        }
    }

    fn transition_block(
        &self,
        from: &[Column],
        step: &Step<Self::Input>,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        scratch.hashed |= vectorised!((transition as fn(_, _, _, _, _, _) -> bool)(
            self,
            from,
            step,
            noise,
            out,
            scratch.len
        ));
    }

    fn transition_density_block(
        &self,
        from: &[Column],
        to: &[Column],
        step: &Step<Self::Input>,
        out: &mut Column,
        scratch: &mut Scratch,
    ) -> bool {
        let len = scratch.len;
        vectorised!({
            let (from, to) = (&from[..M::State::SIZE], &to[..M::State::SIZE]);
            let (mut densities, mut exists) = ([0.0; BLOCK], true);
            for lane in lanes(len) {
                let density = self.transition_log_density(&load(from, lane), &load(to, lane), step);
                exists &= density.is_some();
                densities[lane] = density.unwrap_or(f64::NEG_INFINITY);
            }
            *out = densities;
            exists
        })
    }

    fn score_block(
        &self,
        states: &[Column],
        evidence: &Evidence<Self::Observation>,
        out: &mut Column,
        scratch: &mut Scratch,
    ) {
        if let Some(scan) = self.capabilities().scan(evidence.observation) {
            return scan.finder.score(
                Scan { view: evidence.view, ..scan },
                states,
                scratch.len,
                out,
            );
        }
        vectorised!((score as fn(_, _, _, _, _))(
            self,
            states,
            evidence.observation,
            out,
            scratch.len
        ));
    }

    fn residual_block(
        &self,
        states: &[Column],
        evidence: &Evidence<Self::Observation>,
        out: &mut ResidualBlock,
        scratch: &mut Scratch,
    ) {
        let (len, observation) = (scratch.len, evidence.observation);
        let (count, has_ranks) = vectorised!({
            let states = &states[..M::State::SIZE];
            let mut count = (0, false);
            for lane in lanes(len) {
                let mut residuals = Residuals::new(out, lane);
                self.residuals(&load(states, lane), observation, &mut residuals);
                count = (residuals.count, residuals.has_ranks);
            }
            count
        });
        (out.count, out.total) = (count.saturating_sub(out.skipped).min(MAX_RESIDUALS), count);
        out.complete = count > 0 && !has_ranks;
    }

    fn locate_block(
        &self,
        prior: &[Column],
        evidence: &Evidence<Self::Observation>,
        _lost: bool,
        noise: &[Draws],
        out: &mut [Column],
        scratch: &mut Scratch,
    ) {
        if let Some(scan) = self.capabilities().scan(evidence.observation) {
            return scan.finder.scatter(
                Scan { view: evidence.view, ..scan },
                noise,
                false,
                scratch.len,
                out,
            );
        }
        for lane in lanes(scratch.len) {
            let mut noise = Noise::new(&noise[..M::State::SIZE], lane);
            store(
                &self.sample_from_observation(&load(prior, lane), evidence.observation, &mut noise),
                out,
                lane,
            );
        }
    }

    fn draw_observation(
        &self,
        state: &[Column],
        like: &Evidence<Self::Observation>,
        generator: &mut Generator,
        _scratch: &mut Scratch,
    ) -> Option<Self::Observation> {
        let mut normals = [[0.0; BLOCK]; 2];
        normals.iter_mut().for_each(|column| column[0] = generator.normal() as f32);
        self.sample_observation(&load(state, 0), like.observation, &mut Noise::new(&normals, 0))
    }

    fn source(&self, observation: &Self::Observation) -> Result<usize> {
        let scan = self.capabilities().scan(observation);
        let fits = scan.is_none_or(|scan| scan.finder.fits(M::State::SIZE));
        require(fits, "a laser's pose", "three of the state's components")?;
        Ok(self.sensor(observation))
    }

    fn check_input(&self, input: &Self::Input) -> Result<()> {
        let is_finite = self.capabilities().control(input).iter().all(|value| value.is_finite());
        require(is_finite, "a control", "finite")
    }

    fn offers(&self) -> Capabilities<'_, Self::Input, Self::Observation> {
        self.capabilities()
    }
}
