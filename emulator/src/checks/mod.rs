//! The consumers of a workgroup's events: accesses, barriers and switches between waves.
//!
//! A check is a field of [`Checks`], and adds the segments that it needs to [`CheckOptions::get_traced_segments`].
//! Bounds are not checked here: that check is part of every access, because it protects the host.

mod races;

use races::RaceDetector;

use crate::code::MachineCode;
use crate::event::AccessEvent;
use crate::memory::{Lds, Segment, SegmentSet};
use crate::observer::AccessObserver;
use crate::step_error::StepResult;
use crate::wave::Wave;

/// The consumers that a dispatch enables.
#[derive(Clone, Copy)]
pub struct CheckOptions<'a> {
    pub detects_lds_races: bool,
    pub access_observer: Option<&'a AccessObserver<'a>>,
}

impl CheckOptions<'_> {
    /// The segments whose accesses have a consumer.
    pub fn get_traced_segments(&self) -> SegmentSet {
        match (self.access_observer, self.detects_lds_races) {
            (Some(_), _) => SegmentSet::ALL,
            (None, true) => SegmentSet::LDS,
            (None, false) => SegmentSet::default(),
        }
    }
}

pub struct Checks<'a> {
    lds_races: Option<RaceDetector>,
    access_observer: Option<&'a AccessObserver<'a>>,
}

impl<'a> Checks<'a> {
    pub fn new(options: CheckOptions<'a>, lds_bytes: u32, wave_count: usize) -> Self {
        let lds_races = options.detects_lds_races.then(|| RaceDetector::new(lds_bytes, wave_count));
        Self { lds_races, access_observer: options.access_observer }
    }

    /// Orders all earlier accesses of the workgroup before all later ones.
    pub fn record_barrier(&mut self) {
        if let Some(races) = &mut self.lds_races {
            races.record_barrier();
        }
    }

    /// Attributes the following events to the wave `wave_index`.
    pub fn set_current_wave(&mut self, wave_index: u32) {
        if let Some(races) = &mut self.lds_races {
            races.set_current_wave(wave_index);
        }
    }

    /// Passes `event` to each consumer. `wave` and `lds` hold the values from before the access.
    #[inline(always)]
    pub fn check_access(&mut self, event: &AccessEvent, wave: &Wave, lds: &Lds, code: &MachineCode) -> StepResult {
        if let Some(observer) = self.access_observer {
            observer(event);
        }
        if let (Segment::Lds, Some(races)) = (event.segment, &mut self.lds_races) {
            let is_modified = |lane: usize, offset: usize| {
                let byte_index = offset - event.get_offset(lane) as usize;
                let stored_dword = wave.get_row(event.data.with_offset(byte_index / 4))[lane];
                lds.as_bytes().get(offset) != Some(&stored_dword.to_le_bytes()[byte_index % 4])
            };
            races.check_access(event, &is_modified, code)?;
        }
        Ok(())
    }
}
