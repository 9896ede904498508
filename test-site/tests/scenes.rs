use fastrand::Rng;
use loopproof_test_site::marks::{Mark, Sight};
use loopproof_test_site::scenes;

#[test]
fn the_target_is_found_after_jpeg_and_scaling() {
    for seed in 0..6 {
        let scene = scenes::buttons(&mut Rng::with_seed(seed));
        let half = scenes::shrunken(&scene.png, 2).unwrap();
        for (image, scale) in [
            (scenes::as_jpeg(&scene.png).unwrap(), 1),
            (scenes::as_jpeg(&half).unwrap(), 2),
        ] {
            let (x, y) = Sight::of(&image)
                .unwrap()
                .find(Mark::Continue)
                .unwrap()
                .centre();
            assert!(scene.target.contains(x * scale, y * scale), "seed {seed}");
        }
    }
}

#[test]
fn every_digit_is_read_after_jpeg_scaling_and_padding() {
    for code in ["012345", "678990", "111177"] {
        let png = scenes::code_card("Code", code);
        let padded = scenes::padded(&png, 5000, &mut Rng::with_seed(1));
        assert_eq!(padded.len(), png.len() + 5012);
        for image in [
            scenes::as_jpeg(&scenes::shrunken(&png, 2).unwrap()).unwrap(),
            padded,
            png,
        ] {
            let codes: Vec<_> = Sight::of(&image)
                .unwrap()
                .codes()
                .into_iter()
                .map(|(code, _)| code)
                .collect();
            assert_eq!(codes, [code]);
        }
    }
}
