//! Where boxes and arrows go. Boxes come in the order that a search found them.

use std::fmt;

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};

/// Taller than a real one, since a page is scrolled down more readily than across.
const SCREEN: Size = Size { width: 1400.0, height: 1400.0 };

#[derive(Clone, Copy, Default)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub width: f64,
    pub height: f64,
}

impl Point {
    /// The top left corner of a box with this centre.
    pub fn corner_of(self, size: Size) -> Point {
        Point { x: self.x - size.width / 2.0, y: self.y - size.height / 2.0 }
    }

    fn halfway_to(self, other: Point) -> Point {
        Point { x: self.x.midpoint(other.x), y: self.y.midpoint(other.y) }
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.x.round() as i64, self.y.round() as i64)
    }
}

pub(super) struct Layout {
    pub size: Size,
    pub centres: Vec<Point>,
    pub routes: Vec<Route>,
}

pub(super) struct Route {
    points: Vec<Point>,
    /// The centre of its label.
    pub label: Option<Point>,
    /// Whether the layout took no account of it, so that it may cross anything.
    pub is_secondary: bool,
}

impl Route {
    /// SVG path data for a curve from the first point to the last, drawn toward the others.
    pub fn path(&self) -> String {
        let last = self.points.len() - 1;
        let bends = (1..last).map(|index| {
            let (point, next) = (self.points[index], self.points[index + 1]);
            format!("Q{point} {}", if index + 1 == last { next } else { point.halfway_to(next) })
        });
        format!("M{}{}", self.points[0], bends.collect::<String>())
    }
}

impl Layout {
    /// With every arrow steered round the boxes, and room for its label. It runs down or across,
    /// whichever needs less shrinking to fit a screen.
    pub fn routed(boxes: &[Size], arrows: &[(usize, usize)], labels: &[Size]) -> Layout {
        // Each arrow is laid out from its earlier box, so that the initial states come first.
        let downward = |&(from, to): &(usize, usize)| (from.min(to), from.max(to));
        let toward = |rankdir, nodesep| {
            let options = LayoutOptions {
                rankdir,
                nodesep,
                edgesep: 14.0,
                ranksep: 64.0,
                ..Default::default()
            };
            arrange(boxes, arrows.iter().map(downward).zip(labels.iter().copied()), options)
        };
        let (down, across) =
            rayon::join(|| toward(RankDir::TB, 28.0), || toward(RankDir::LR, 16.0));
        let mut layout = if across.screens() < down.screens() { across } else { down };
        for (route, _) in layout.routes.iter_mut().zip(arrows).filter(|(_, (from, to))| from > to) {
            route.points.reverse();
        }
        layout
    }

    /// How many times larger than a screen it is, and at least 1.
    fn screens(&self) -> f64 {
        (self.size.width / SCREEN.width).max(self.size.height / SCREEN.height).max(1.0)
    }

    /// From left to right, by the arrow that first reaches each box; all arrows are plain curves.
    /// Steering a thousand arrows would take minutes, and they would be no easier to follow.
    pub fn direct(boxes: &[Size], arrows: &[(usize, usize)]) -> Layout {
        let mut parents = vec![None; boxes.len()];
        for &(from, to) in arrows.iter().filter(|(from, to)| from < to) {
            parents[to].get_or_insert(from);
        }
        let tree = parents
            .iter()
            .enumerate()
            .filter_map(|(to, from)| Some((((*from)?, to), Size::default())));
        let options = LayoutOptions {
            rankdir: RankDir::LR,
            nodesep: 8.0,
            edgesep: 2.0,
            ranksep: 110.0,
            ..Default::default()
        };
        let Layout { size, centres, .. } = arrange(boxes, tree, options);
        let routes = arrows.iter().map(|&(from, to)| {
            let side = |index: usize, sign: f64| Point {
                x: centres[index].x + sign * boxes[index].width / 2.0,
                ..centres[index]
            };
            let across = centres[to].x - centres[from].x;
            let (leaves, enters) = match across {
                ..-1.0 => (-1.0, 1.0),
                1.0.. => (1.0, -1.0),
                _ => (-1.0, -1.0),
            };
            let (start, end) = (side(from, leaves), side(to, enters));
            let pulled = |point: Point, sign: f64| Point { x: point.x + sign * 40.0, ..point };
            let points = vec![start, pulled(start, leaves), pulled(end, enters), end];
            Route { points, label: None, is_secondary: parents[to] != Some(from) }
        });
        Layout { size, routes: routes.collect(), centres }
    }
}

/// Runs dagre on arrows that are each a pair of boxes and the size of a label.
fn arrange(
    boxes: &[Size],
    arrows: impl Iterator<Item = ((usize, usize), Size)>,
    options: LayoutOptions,
) -> Layout {
    let mut graph =
        Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    for (index, &Size { width, height }) in boxes.iter().enumerate() {
        graph.set_node(index.to_string(), Some(NodeLabel { width, height, ..Default::default() }));
    }
    let mut names = Vec::new();
    for (index, ((from, to), Size { width, height })) in arrows.enumerate() {
        let [from, to, name] = [from, to, index].map(|number| number.to_string());
        let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..Default::default() };
        graph.set_edge(&from, &to, Some(label), Some(&name));
        names.push([from, to, name]);
    }
    dagre::layout(&mut graph, Some(options));

    let point = |x: Option<f64>, y: Option<f64>| x.zip(y).map(|(x, y)| Point { x, y });
    let centre =
        |index: usize| graph.node(&index.to_string()).and_then(|node| point(node.x, node.y));
    let routes = names.iter().map(|[from, to, name]| {
        let edge = graph.edge(from, to, Some(name)).expect("dagre keeps every edge");
        let points = edge.points.iter().map(|point| Point { x: point.x, y: point.y }).collect();
        Route { points, label: point(edge.x, edge.y), is_secondary: false }
    });
    let whole = graph.graph_label::<dagre::GraphLabel>().filter(|_| !boxes.is_empty());
    Layout {
        size: whole
            .map_or(Size::default(), |whole| Size { width: whole.width, height: whole.height }),
        centres: (0..boxes.len())
            .map(|index| centre(index).expect("dagre places every node"))
            .collect(),
        routes: routes.collect(),
    }
}
