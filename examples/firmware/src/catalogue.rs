//! The same rover from the catalogue, with fixes that come late.

use motes::{EquationModel, ParticleFilter, Tracker};

use super::{CONTROL, fixes, show};

const TICK: i64 = 100_000_000;

pub fn run() -> motes::Result<()> {
    let model = EquationModel::builder()
        .set("initial.x", "normal(0, 1)")
        .set("initial.y", "normal(0, 1)")
        .set("initial.heading", "normal(0, 0.3)")
        .set("motion.model", "unicycle")
        .set("motion.noise.forward", 0.05)
        .set("motion.noise.slip", 0.05)
        .set("motion.noise.turn", 0.05)
        .set("sensors.fix.model", "position")
        .set("sensors.fix.noise", 0.5)
        .build()?;
    let control = model.control(&[("speed", CONTROL[0]), ("turn_rate", CONTROL[1])])?;
    for (name, builder) in [
        ("particles", Tracker::builder(ParticleFilter::builder(model.clone()).particles(500))),
        ("unscented", Tracker::unscented(model.clone())),
    ] {
        let mut tracker = builder.window(0.3).capacity(32).build()?;
        tracker.push_control(0, &control)?;
        for (step, fix) in fixes() {
            tracker.push_control((step + 1) * TICK, &control)?;
            tracker.push_reading(step * TICK, &model.scan("fix", &fix)?)?;
        }
        show(name, tracker.estimate());
        #[cfg(target_os = "none")]
        super::board::show_heap();
    }
    Ok(())
}
