//! A point on the model's grid becomes the right pixel, and anything else is stopped.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use serde_json::{Value, json};

use crate::guard::{Assessment, Guard, LONGEST_SIDE, Viewport};
use loopproof_wire::part::ToolCall;

/// Coordinates run from 0 to one less than this.
const GRID_SIZE: u32 = 1000;

pub fn any_viewport() -> impl Strategy<Value = Viewport> {
    (1..=LONGEST_SIDE, 1..=LONGEST_SIDE).prop_map(|(width, height)| {
        Viewport::new(width, height).expect("both sides are within the limits")
    })
}

pub fn any_point() -> impl Strategy<Value = (u32, u32)> {
    (0..GRID_SIZE, 0..GRID_SIZE)
}

/// A click's arguments, of which one is a coordinate and the other is not.
pub fn any_point_off_the_grid() -> impl Strategy<Value = Value> {
    (not_a_coordinate(), any::<bool>()).prop_map(|(bad, x_is_bad)| {
        if x_is_bad {
            json!({"x": bad, "y": 5})
        } else {
            json!({"x": 5, "y": bad})
        }
    })
}

fn not_a_coordinate() -> impl Strategy<Value = Value> {
    let end = i64::from(GRID_SIZE);
    let just_too_large = (end..end + 3).prop_map(Value::from);
    let too_large = (end..i64::MAX).prop_map(Value::from);
    let negative = (i64::MIN..0).prop_map(Value::from);
    let fraction = (0..GRID_SIZE - 1, 0.01..0.99f64)
        .prop_map(|(whole, part)| Value::from(f64::from(whole) + part));
    let digits = (0..GRID_SIZE - 1).prop_map(|number| Value::from(number.to_string()));
    let boolean = any::<bool>().prop_map(Value::from);
    prop_oneof![
        just_too_large,
        too_large,
        negative,
        fraction,
        digits,
        boolean,
        Just(Value::Null),
    ]
}

pub fn maps_to_the_right_pixel(viewport: Viewport, (x, y): (u32, u32)) -> TestCaseResult {
    let [pixel_x, pixel_y] = clicked_pixel(viewport, &json!({"x": x, "y": y}))?;
    let [width, height] = viewport.size();
    is_inside_and_near(pixel_x, x, width)?;
    is_inside_and_near(pixel_y, y, height)?;

    let as_floats = json!({"x": f64::from(x), "y": f64::from(y)});
    let from_floats = clicked_pixel(viewport, &as_floats)?;
    prop_assert_eq!([pixel_x, pixel_y], from_floats, "450.0 is 450");

    let further_left = json!({"x": x.saturating_sub(1), "y": y});
    let [left_x, _] = clicked_pixel(viewport, &further_left)?;
    prop_assert!(left_x <= pixel_x);
    Ok(())
}

/// Google's formula uses floats, whose rounding can make it one pixel less than ours.
fn is_inside_and_near(pixel: u32, coordinate: u32, side: u32) -> TestCaseResult {
    prop_assert!(pixel < side);

    let googles_pixel = (f64::from(coordinate) / f64::from(GRID_SIZE) * f64::from(side)).floor();
    let difference = f64::from(pixel) - googles_pixel;
    prop_assert!((0.0..=1.0).contains(&difference));
    Ok(())
}

pub fn is_stopped(viewport: Viewport, point: &Value) -> TestCaseResult {
    prop_assert_eq!(assess_click(viewport, point).verdict(), "stop");
    Ok(())
}

fn clicked_pixel(viewport: Viewport, point: &Value) -> Result<[u32; 2], TestCaseError> {
    assess_click(viewport, point)
        .pixel()
        .ok_or_else(|| TestCaseError::fail("a point on the grid was refused"))
}

fn assess_click(viewport: Viewport, point: &Value) -> Assessment {
    Guard::new(viewport).assess(&ToolCall::new("click", point))
}
