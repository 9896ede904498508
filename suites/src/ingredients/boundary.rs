//! Finds the count at which a limit begins.

/// The least count that fails, given that `known` does and that 0 does not. The count below the
/// answer has been seen to pass.
pub async fn least_that_fails<F>(known: usize, mut fails: impl FnMut(usize) -> F) -> usize
where
    F: Future<Output = bool>,
{
    let mut passing = 0;
    let mut failing = known;
    while failing - passing > 1 {
        let middle = passing.midpoint(failing);
        if fails(middle).await {
            failing = middle;
        } else {
            passing = middle;
        }
    }
    failing
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn every_boundary_is_found() {
        for first_bad in 1..=50 {
            let fails = |count| async move { count >= first_bad };
            assert_eq!(least_that_fails(50, fails).await, first_bad);
        }
    }
}
