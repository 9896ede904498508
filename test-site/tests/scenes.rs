//! The marks in a scene can still be read after what a gateway may do to a picture.

use fastrand::Rng;
use loopproof_test_site::marks::{Mark, Sight};
use loopproof_test_site::scenes;

/// The length, type and checksum around a PNG chunk's data.
const CHUNK_OVERHEAD: usize = 12;

#[test]
fn the_target_is_found_after_jpeg_and_scaling() {
    for seed in 0..6 {
        let scene = scenes::buttons(&mut Rng::with_seed(seed));
        let half_size = scenes::shrunken(&scene.png, 2).unwrap();
        for (png, scale) in [(&scene.png, 1), (&half_size, 2)] {
            let jpeg = scenes::as_jpeg(png).unwrap();
            let sight = Sight::of(&jpeg).unwrap();
            let (x, y) = sight.find(Mark::Continue).unwrap().centre();
            assert!(scene.target.contains(x * scale, y * scale), "seed {seed}");
        }
    }
}

#[test]
fn every_digit_is_read_after_jpeg_scaling_and_padding() {
    for code in ["012345", "678990", "111177"] {
        let png = scenes::code_card("Code", code);
        let half_size = scenes::shrunken(&png, 2).unwrap();
        let small_jpeg = scenes::as_jpeg(&half_size).unwrap();
        let padded = scenes::padded(&png, 5000, &mut Rng::with_seed(1));
        assert_eq!(padded.len(), png.len() + 5000 + CHUNK_OVERHEAD);

        for image in [png, small_jpeg, padded] {
            let found = Sight::of(&image).unwrap().codes();
            let codes: Vec<String> = found.into_iter().map(|(code, _)| code).collect();
            assert_eq!(codes, [code]);
        }
    }
}
