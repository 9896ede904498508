//! How often a repeated check went wrong.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The standard normal quantile for a two-sided 95% interval.
const Z: f64 = 1.96;

/// How often a check went wrong under `--repeat`, with a 95% Wilson interval.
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
    use super::Rate;

    #[test]
    fn the_interval_matches_published_values() {
        let rate = Rate::new(3, 10);
        assert!((rate.low - 0.1078).abs() < 1e-3, "{rate:?}");
        assert!((rate.high - 0.6032).abs() < 1e-3, "{rate:?}");
    }
}
