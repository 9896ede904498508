//! Finds the connected areas of a picture that have a mark's colour.

use image::RgbImage;

use super::mark::{Colour, Mark};
use super::rect::Rect;

/// Every second pixel is enough: the narrowest gap between two marks is six.
const STRIDE: usize = 2;
/// In cells. Anything thinner is a sliver that a blurred edge has left.
const MIN_SIDE: usize = 3;
const MAX_PATCHES: usize = 2_000;
const CHANNELS: usize = size_of::<Colour>();

#[derive(Clone, Debug)]
pub struct Patch {
    pub mark: Mark,
    pub rect: Rect,
}

pub fn find_all(image: &RgbImage) -> Vec<Patch> {
    let mut grid = Grid::sample(image);
    let mut patches = Vec::new();
    for start in 0..grid.cells.len() {
        let Some(mark) = grid.cells[start] else {
            continue;
        };
        let area = grid.take_area(start, mark);
        if area.is_solid() {
            let rect = area.in_pixels();
            patches.push(Patch { mark, rect });
        }
        if patches.len() == MAX_PATCHES {
            break;
        }
    }
    patches
}

/// The mark of every sampled pixel, row by row.
struct Grid {
    cells: Vec<Option<Mark>>,
    columns: usize,
}

impl Grid {
    fn sample(image: &RgbImage) -> Self {
        let width = image.width() as usize;
        let columns = width.div_ceil(STRIDE);
        let rows = (image.height() as usize).div_ceil(STRIDE);
        let mut cells = vec![None; columns * rows];

        // Neighbours mostly have the same colour, so the last answer is kept.
        let mut last_pixel = [0; CHANNELS];
        let mut last_mark = Mark::of_pixel(last_pixel);
        let (pixels, _) = image.as_raw().as_chunks::<CHANNELS>();
        let pixel_rows = pixels.chunks_exact(width.max(1)).step_by(STRIDE);
        for (cell_row, pixel_row) in cells.chunks_exact_mut(columns.max(1)).zip(pixel_rows) {
            for (cell, pixel) in cell_row.iter_mut().zip(pixel_row.iter().step_by(STRIDE)) {
                if *pixel != last_pixel {
                    last_pixel = *pixel;
                    last_mark = Mark::of_pixel(*pixel);
                }
                *cell = last_mark;
            }
        }
        Self { cells, columns }
    }

    /// Empties every cell of `mark` that is connected to `start`, and returns their extent.
    fn take_area(&mut self, start: usize, mark: Mark) -> Area {
        let mut area = Area::EMPTY;
        self.cells[start] = None;
        let mut pending = vec![start];
        while let Some(cell) = pending.pop() {
            area.add(cell % self.columns, cell / self.columns);
            for neighbour in self.neighbours(cell).into_iter().flatten() {
                if self.cells[neighbour] == Some(mark) {
                    self.cells[neighbour] = None;
                    pending.push(neighbour);
                }
            }
        }
        area
    }

    /// A cell at the edge lacks some of the four.
    fn neighbours(&self, cell: usize) -> [Option<usize>; 4] {
        let column = cell % self.columns;
        let left = (column > 0).then(|| cell - 1);
        let right = (column + 1 < self.columns).then_some(cell + 1);
        let above = cell.checked_sub(self.columns);
        let below = Some(cell + self.columns).filter(|below| *below < self.cells.len());
        [left, right, above, below]
    }
}

/// The outermost columns and rows of some cells, and their number.
struct Area {
    left: usize,
    right: usize,
    top: usize,
    bottom: usize,
    cells: usize,
}

impl Area {
    const EMPTY: Self = Self {
        left: usize::MAX,
        right: 0,
        top: usize::MAX,
        bottom: 0,
        cells: 0,
    };

    fn add(&mut self, column: usize, row: usize) {
        self.left = self.left.min(column);
        self.right = self.right.max(column);
        self.top = self.top.min(row);
        self.bottom = self.bottom.max(row);
        self.cells += 1;
    }

    fn width(&self) -> usize {
        self.right - self.left + 1
    }

    fn height(&self) -> usize {
        self.bottom - self.top + 1
    }

    /// Whether it is thick enough, and fills more than half of its bounds.
    fn is_solid(&self) -> bool {
        let is_thick = self.width() >= MIN_SIDE && self.height() >= MIN_SIDE;
        is_thick && self.cells * 2 > self.width() * self.height()
    }

    fn in_pixels(&self) -> Rect {
        let pixels = |cells: usize| (cells * STRIDE) as u32;
        Rect {
            x: pixels(self.left),
            y: pixels(self.top),
            width: pixels(self.width()),
            height: pixels(self.height()),
        }
    }
}
