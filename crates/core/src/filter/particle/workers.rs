//! Shares a cloud's blocks among threads, each with its own working space.

use alloc::boxed::Box;
use alloc::vec::Vec;

use super::settings::Settings;
use crate::cloud::{BlockMut, Strip};
use crate::error::Result;
use crate::math::columns::Columns;
use crate::math::lanes::{BLOCK, Draws};
use crate::math::traffic::Streamer;
use crate::model::{Description, ResidualBlock, Scratch};

/// Fewer blocks than this do not repay waking a thread.
const BLOCKS_PER_THREAD: usize = 48;
/// One that is awake is worth this many.
#[cfg(feature = "threads")]
const BLOCKS_TO_SHARE: usize = 8;

pub(crate) struct Worker {
    pub(crate) scratch: Scratch,
    /// Two blocks of states.
    pub(crate) states: [Columns<f64>; 2],
    pub(crate) noise: Columns<f32>,
    pub(crate) spare_noise: Columns<f32>,
    pub(crate) residuals: Box<ResidualBlock>,
    /// For the guided proposal.
    pub(crate) algebra: Columns<f64>,
    pub(crate) accepted: usize,
    staging: Columns<f64>,
}

pub(crate) struct Workers {
    pub(crate) all: Vec<Worker>,
    #[cfg(feature = "threads")]
    pool: Option<super::pool::Pool>,
}

/// Stored noise, with the same number of columns for each block of a cloud. It may have none.
#[derive(Default)]
pub(crate) struct Noises<'a> {
    pub(crate) columns: &'a mut [Draws],
    pub(crate) per_block: usize,
}

/// Works on one block, with its share of the stored noise.
type Job<'a> = &'a (dyn Fn(&mut Worker, &mut BlockMut, &mut [Draws]) + Sync);

impl Workers {
    /// `algebra` counts the columns that a proposal needs.
    pub(crate) fn new(model: &Description, settings: &Settings, algebra: usize) -> Result<Self> {
        let threads = settings.threads.min(settings.particles / (BLOCK * BLOCKS_PER_THREAD)).max(1);
        let draws = model.draws.max(model.start_draws);
        let worker = |_| {
            Ok(Worker {
                scratch: Scratch::new(model)?,
                states: [Columns::new(model.width())?, Columns::new(model.width())?],
                noise: Columns::new(draws)?,
                spare_noise: Columns::new(
                    (draws * (settings.window() + 1)).max(model.dimension()),
                )?,
                residuals: ResidualBlock::new(),
                algebra: Columns::new(algebra)?,
                accepted: 0,
                staging: Columns::new(model.width() + 2)?,
            })
        };
        Ok(Self {
            all: (0..threads).map(worker).collect::<Result<_>>()?,
            // Without a pool the caller does all the work, with the same result.
            #[cfg(feature = "threads")]
            pool: (threads > 1).then(|| super::pool::Pool::new(threads - 1)).flatten(),
        })
    }

    /// A job that `streams` writes each block afresh, in a place that stays in cache, from which it
    /// goes straight to memory.
    pub(crate) fn run(
        &mut self,
        mut strip: Strip,
        Noises { columns: mut noise, per_block: stride }: Noises,
        streams: bool,
        job: Job,
    ) {
        let blocks = strip.blocks();
        let portion =
            if self.all.len() == 1 { blocks } else { (blocks / self.all.len() / 8).clamp(4, 64) };
        let portions = core::iter::from_fn(|| {
            let part = strip.take_front(portion);
            let noise = noise.split_off_mut(..part.blocks() * stride)?;
            (part.blocks() > 0).then_some((part, noise))
        });
        self.share(blocks, portions, &|worker, (strip, noise)| {
            let (mut staging, mut streamer) =
                (core::mem::take(&mut worker.staging), streams.then(Streamer::default));
            for (position, mut block) in strip.enumerate() {
                worker.scratch.len = block.len;
                let mut write = |block: &mut BlockMut| {
                    job(worker, block, &mut noise[position * stride..][..stride])
                };
                match &mut streamer {
                    Some(streamer) => block.write_through(&mut staging, streamer, write),
                    None => write(&mut block),
                }
            }
            worker.staging = staging;
        });
    }

    /// `blocks` measures the work.
    #[cfg_attr(not(feature = "threads"), allow(unused_variables))]
    pub(crate) fn share<T: Send>(
        &mut self,
        blocks: usize,
        tasks: impl Iterator<Item = T>,
        work: &(dyn Fn(&mut Worker, T) + Sync),
    ) {
        #[cfg(feature = "threads")]
        if let (Some(pool), threads @ 2..) =
            (&self.pool, self.all.len().min(blocks / BLOCKS_TO_SHARE))
        {
            let tasks: Vec<_> = tasks.map(|task| std::sync::Mutex::new(Some(task))).collect();
            return pool.run(&mut self.all[..threads], tasks.len(), &|worker, task| {
                let task = tasks[task].try_lock().ok().and_then(|mut task| task.take());
                if let Some(task) = task {
                    work(worker, task);
                }
            });
        }
        tasks.for_each(|task| work(&mut self.all[0], task));
    }

    /// For work that needs no stored noise.
    pub(crate) fn each(&mut self, strip: Strip, job: &(dyn Fn(&mut Worker, &mut BlockMut) + Sync)) {
        self.run(strip, Noises::default(), false, &|worker, block, _| job(worker, block));
    }
}
