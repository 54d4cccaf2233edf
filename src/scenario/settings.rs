//! The `filter` table.

use crate::catalog::Section;
use crate::equations::EquationModel;
use crate::equations::marginal::Request;
use crate::error::{Error, Result};
use crate::filter::proposal::{Auxiliary, Guided, Importance, Rejection};
use crate::filter::{AdaptiveSize, FilterBuilder, ParticleFilter, Rejuvenation, Settings, split};
use crate::model::{Description, Kind};
use crate::resample::{Multinomial, Residual, Stratified, Systematic};
use crate::suggest::hint;

type Builder = FilterBuilder<EquationModel>;
type SetResampler = fn(Builder) -> Builder;
type SetProposal = fn(Builder, usize) -> Builder;

#[derive(Clone)]
pub(crate) struct FilterSettings {
    pub(crate) builder: Builder,
    /// Whether it is a Kalman filter, and whether that is the extended one.
    pub(crate) unscented: bool,
    pub(crate) extended: bool,
    /// The model as the particle filter runs it, and why each component that it samples has to be.
    pub(crate) description: Description,
    pub(crate) obstacles: Vec<Option<String>>,
    /// Whether nothing is sampled.
    pub(crate) is_exact: bool,
    pub(crate) threads: usize,
    pub(crate) window: f64,
    pub(super) capacity: usize,
    pub(super) max_gap: f64,
}

impl FilterSettings {
    pub(super) fn read(section: &Section, model: &EquationModel) -> Result<Self> {
        let share =
            |name| section.number(name, |share| (0.0..=1.0).contains(&share), "from 0 to 1");
        let seed = |text: &str| {
            text.parse()
                .map_err(|_| section.error("seed", "`seed` must be a whole number, 0 or more"))
        };
        let mut builder =
            ParticleFilter::builder(model.clone()).seed(section.text("seed").map_or(Ok(0), seed)?);
        let settings = &mut builder.settings;
        settings.particles = section
            .count("particles", 1, crate::filter::MAX_PARTICLES)?
            .unwrap_or(settings.particles);
        settings.threshold = share("resample_below")?.unwrap_or(settings.threshold);
        settings.bandwidth = share("regularisation")?;
        settings.tempering = section.flag("tempering")?.unwrap_or(settings.tempering);
        let patience = section.number(
            "recovery",
            |patience| patience == 0.0 || patience >= 2.0,
            "0, or at least 2",
        )?;
        settings.patience =
            patience.map(|patience| if patience == 0.0 { f64::INFINITY } else { patience });
        let (moves, tries) = (
            section.count("moves", 1, 1000)?.unwrap_or(1),
            section.count("tries", 1, 10_000)?.unwrap_or(8),
        );
        settings.rejuvenation = section
            .count("rejuvenation", 0, 256)?
            .filter(|&window| window > 0)
            .map(|window| Rejuvenation::in_noise_space(window).moves(moves));
        (settings.marginalise, settings.quasi) =
            (Some(request(section, model)?), section.flag("quasi")?);
        if section.has("adaptive") {
            settings.adaptive =
                Some(adaptive(&section.section("adaptive"), model, settings.particles)?);
        }
        let resamplers: [(_, SetResampler); 4] = [
            ("systematic", |builder| builder.resampler(Systematic)),
            ("stratified", |builder| builder.resampler(Stratified)),
            ("residual", |builder| builder.resampler(Residual)),
            ("multinomial", |builder| builder.resampler(Multinomial)),
        ];
        let proposals: [(_, SetProposal); 5] = [
            ("bootstrap", |builder, _| builder),
            ("guided", |builder, _| builder.proposal(Guided)),
            ("importance", |builder, tries| builder.proposal(Importance::new(tries))),
            ("rejection", |builder, tries| builder.proposal(Rejection::new(tries))),
            ("auxiliary", |builder, _| builder.proposal(Auxiliary)),
        ];
        builder = section.choice("resampler", &resamplers)?.unwrap_or(resamplers[0].1)(builder);
        // No proposal can better Kalman's answer, which a wholly linear model gets unless it is told to sample.
        let is_exact = section.has("proposal")
            && builder.settings.marginalise == Some(Request::All)
            && split(&model.0.description, Some(model), &builder.settings, false)
                .is_ok_and(|(_, marginal)| marginal.is_some_and(|marginal| marginal.is_gaussian));
        let propose = section.choice("proposal", &proposals)?.filter(|_| !is_exact);
        builder = propose.unwrap_or(proposals[0].1)(builder, tries);
        let methods = [
            ("particle", (false, false)),
            ("unscented", (true, false)),
            ("extended", (true, true)),
        ];
        let is_inertial = model.0.description.is_inertial;
        let (unscented, extended) =
            section.choice("method", &methods)?.unwrap_or((is_inertial, is_inertial));
        if !unscented && model.0.description.needs_gaussians() {
            return Err(section.error("method", crate::filter::NEEDS_GAUSSIANS));
        }
        if unscented {
            builder.settings.sample_all();
        }
        let plain = &model.0.description;
        if plain.maps
            && patience.is_some_and(|patience| patience > 0.0)
            && !plain.sensors.iter().any(|sensor| sensor.locates)
        {
            return Err(section.error("recovery", "a sensor that maps cannot locate a lost robot, so `recovery` needs another that can"));
        }
        let (obstacles, marginal) =
            split(plain, Some(model), &builder.settings, builder.proposal.is_some()).map_err(
                |error| match error {
                    Error::Unsupported(reason) => section.error(
                        if section.has("proposal") { "proposal" } else { "rejuvenation" },
                        reason,
                    ),
                    error => error,
                },
            )?;
        Ok(Self {
            builder,
            unscented,
            extended,
            obstacles,
            is_exact: marginal.as_ref().is_some_and(|marginal| marginal.is_gaussian),
            description: marginal.map_or_else(|| plain.clone(), |marginal| marginal.description),
            threads: section.count("threads", 1, 1024)?.unwrap_or_else(|| {
                std::thread::available_parallelism().map_or(1, |count| count.get().min(1024))
            }),
            window: section
                .number(
                    "window",
                    |window| (0.0..=1e6).contains(&window),
                    "from 0 to a million seconds",
                )?
                .unwrap_or(3.0),
            max_gap: section.positive("max_gap")?.unwrap_or(f64::INFINITY),
            capacity: section.count("capacity", 16, 1_000_000)?.unwrap_or(1024),
        })
    }

    pub(crate) fn seed(&self) -> u64 {
        self.builder.settings.seed
    }

    /// For models in which the unknown parameters have been given values, and so are no components.
    pub(crate) fn for_other_models(&self) -> Settings {
        let mut settings = self.builder.settings.clone();
        if let Some(Request::Only(named)) = &mut settings.marginalise {
            named.retain(|&own| self.description.components[own].kind() != Kind::Parameter);
        }
        settings
    }

    pub(crate) fn check_memory(&self, clouds: f64) -> Result<()> {
        let bytes = (self.builder.settings.bytes(&self.description) as f64 * clouds) as u64;
        if self.unscented { Ok(()) } else { crate::memory::check(bytes) }
    }
}

fn request(section: &Section, model: &EquationModel) -> Result<Request> {
    let list = section.section("marginalise");
    let names = match section.text("marginalise") {
        Some("true") => return Ok(Request::All),
        None if !section.has("marginalise") => return Ok(Request::All),
        Some("false" | "[]") => Vec::new(),
        Some(name) => vec![name],
        None => list.settings().map(|pair| pair.1.text.as_str()).collect(),
    };
    let find = |name: &str| {
        let known = model.components().iter().map(|component| component.name());
        let unknown = || {
            section.error("marginalise", format!("there is no state `{name}`{}", hint(name, known)))
        };
        model.0.description.index(name).ok_or_else(unknown)
    };
    names.into_iter().map(find).collect::<Result<_>>().map(Request::Only)
}

fn adaptive(section: &Section, model: &EquationModel, particles: usize) -> Result<AdaptiveSize> {
    let (widths, description) = (section.section("cells"), &model.0.description);
    let mut cells = Vec::new();
    for name in widths.names() {
        let states = description.components.iter().map(|component| component.name());
        let index = description.index(name).ok_or_else(|| {
            widths.error(name, format!("there is no state `{name}`{}", hint(name, states)))
        })?;
        cells.push((index, widths.positive(name)?.unwrap_or(1.0)));
    }
    if cells.is_empty() {
        return Err(Error::model(
            &section.prefix,
            None,
            "an adaptive size needs `cells`, as in `cells = { x = 0.5, y = 0.5, heading = 0.17 }`",
        ));
    }
    let minimum =
        section.count("minimum", 1, crate::filter::MAX_PARTICLES)?.unwrap_or(500).min(particles);
    let confidence = section.number(
        "confidence",
        |confidence| confidence > 0.5 && confidence < 1.0,
        "between 0.5 and 1",
    )?;
    Ok(AdaptiveSize::new(minimum, cells)
        .tolerance(section.positive("error")?.unwrap_or(0.05), confidence.unwrap_or(0.99)))
}
