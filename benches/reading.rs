//! The CPU time to read a log of a million rows, beside a bare loop of the csv crate over the same numbers.

use std::error::Error;
use std::fmt::Write;
use std::hint::black_box;

use cpu_time::ProcessTime;
use motes::scenario::Run;
use motes::{Generator, Scenario};

const SCENARIO: &str = r#"
version = 1
initial = { x = 0, y = 0, z = 0 }
motion = { model = "random_walk", dimensions = 3, noise = 1 }
sensors.camera = { model = "position", file = "log.csv", noise = 1 }
filter.particles = 1
"#;

fn main() -> Result<(), Box<dyn Error>> {
    let (mut log, mut generator) = (String::from("time,x,y,z\n"), Generator::new(0));
    for row in 0..1_000_000 {
        let [x, y, z] = [(); 3].map(|()| 100.0 * generator.normal());
        writeln!(log, "{:.3},{x:.5},{y:.5},{z:.5}", 1.7e9 + f64::from(row) / 100.0)?;
    }
    let scenario = Scenario::from_text(SCENARIO, "reading.toml").supply("log.csv", log.as_bytes());
    let until_filtering = Run::new().progress(|phase, _| phase == "reading");
    let (mut ours, mut bare) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..7 {
        let clock = ProcessTime::now();
        assert_eq!(scenario.replay(&until_filtering), Err(motes::Error::Interrupted));
        ours = ours.min(clock.elapsed().as_secs_f64());
        let clock = ProcessTime::now();
        let (mut reader, mut record, mut numbers) =
            (csv::Reader::from_reader(log.as_bytes()), csv::StringRecord::new(), Vec::new());
        while reader.read_record(&mut record)? {
            for cell in &record {
                numbers.push(cell.parse::<f64>()?);
            }
        }
        black_box(numbers);
        bare = bare.min(clock.elapsed().as_secs_f64());
    }
    println!("motes {ours:.3} s, bare loop {bare:.3} s, ratio {:.2}", ours / bare);
    Ok(())
}
