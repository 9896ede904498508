//! How often a repeated check went wrong.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The standard normal quantile for a two-sided 95% interval.
const Z: f64 = 1.96;

/// How often a check went wrong, with a 95% Wilson interval.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Rate {
    pub failures: u32,
    pub samples: u32,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    pub fn new(failures: u32, samples: u32) -> Self {
        let n = f64::from(samples.max(1));
        let share = f64::from(failures) / n;
        let centre = share + Z * Z / (2.0 * n);
        let spread = Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt();
        let scale = 1.0 + Z * Z / n;
        Self {
            failures,
            samples,
            low: ((centre - spread) / scale).max(0.0),
            high: ((centre + spread) / scale).min(1.0),
        }
    }

    /// Whether it is higher, and the two intervals do not meet.
    pub fn is_worse_than(&self, other: &Self) -> bool {
        self.low > other.high
    }

    /// The chance of this many failures or more, if each sample fails with the chance `slip_rate`.
    pub fn chance_by_slips(&self, slip_rate: f64) -> f64 {
        let odds = slip_rate / (1.0 - slip_rate);
        // In logarithms, since the chance of no failure in thousands of samples rounds to 0.
        let mut log_of_exactly = f64::from(self.samples) * (1.0 - slip_rate).ln();
        let mut fewer = 0.0;
        for failures in 0..self.failures.min(self.samples) {
            fewer += log_of_exactly.exp();
            let ways = f64::from(self.samples - failures) / f64::from(failures + 1);
            log_of_exactly += (ways * odds).ln();
        }
        1.0 - fewer
    }
}

/// The share of requests that a fault must strike for this many samples to meet it nine times in
/// ten.
pub fn rarest_caught(samples: u32) -> f64 {
    1.0 - 0.1_f64.powf(1.0 / f64::from(samples.max(1)))
}

impl fmt::Display for Rate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "{} of {} tries went wrong (95% interval {:.0}-{:.0}%)",
            self.failures,
            self.samples,
            self.low * 100.0,
            self.high * 100.0
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chances_are_those_of_the_binomial_distribution() {
        assert!((Rate::new(3, 10).chance_by_slips(0.1) - 0.0702).abs() < 1e-4);
        assert!((Rate::new(900, 9000).chance_by_slips(0.1) - 0.5).abs() < 0.01);
        assert!((rarest_caught(6) - 0.3187).abs() < 1e-4);
    }

    #[test]
    fn the_interval_matches_published_values() {
        let rate = Rate::new(3, 10);
        assert!((rate.low - 0.1078).abs() < 1e-3, "{rate:?}");
        assert!((rate.high - 0.6032).abs() < 1e-3, "{rate:?}");
    }
}
