//! Where boxes and arrows go. Boxes come in the order that a search found them.

use std::fmt;

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir};

/// Taller than a real one, since a page is scrolled down more readily than across.
const SCREEN: Size = Size { width: 1400.0, height: 1400.0 };
/// An arrow runs straight for this far beside a box or a label, which leaves room for its head.
const LEAD: f64 = 8.0;
/// The most room between two arrows on one side of a box.
const PORT_GAP: f64 = 24.0;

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

    fn transposed(self) -> Point {
        Point { x: self.y, y: self.x }
    }
}

impl Size {
    fn transposed(self) -> Size {
        Size { width: self.height, height: self.width }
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
    /// Its start, then two control points and an end for each cubic curve.
    points: Vec<Point>,
    /// The centre of its label.
    pub label: Option<Point>,
    /// Whether the layout took no account of it, so that it may cross anything.
    pub is_secondary: bool,
}

impl Route {
    /// SVG path data.
    pub fn path(&self) -> String {
        let rest: Vec<_> = self.points[1..].iter().map(Point::to_string).collect();
        format!("M{}C{}", self.points[0], rest.join(" "))
    }
}

impl Layout {
    /// With every arrow steered round the boxes, and room for its label. It runs down or across,
    /// whichever needs less shrinking to fit a screen.
    pub fn routed(boxes: &[Size], arrows: &[(usize, usize)], labels: &[Size]) -> Layout {
        // Each arrow is laid out from its earlier box, so that the initial states come first.
        let onward: Vec<_> =
            arrows.iter().map(|&(from, to)| (from.min(to), from.max(to))).collect();
        let turned = |sizes: &[Size]| Vec::from_iter(sizes.iter().map(|size| size.transposed()));
        let (down, across) = rayon::join(
            || Layout::across(&turned(boxes), &onward, &turned(labels)).transposed(),
            || Layout::across(boxes, &onward, labels),
        );
        let mut layout = if across.screens() < down.screens() { across } else { down };
        for (route, _) in layout.routes.iter_mut().zip(arrows).filter(|(_, (from, to))| from > to) {
            route.points.reverse();
        }
        layout
    }

    /// In columns. dagre keeps a place free for an arrow in each column that it crosses, so an arrow
    /// that bends only between columns meets no box, and runs through its own label.
    fn across(boxes: &[Size], arrows: &[(usize, usize)], labels: &[Size]) -> Layout {
        let options =
            LayoutOptions { nodesep: 20.0, edgesep: 12.0, ranksep: 100.0, ..Default::default() };
        let mut layout =
            arrange(boxes, arrows.iter().copied().zip(labels.iter().copied()), options);
        let Layout { centres, routes, .. } = &mut layout;
        let labels =
            routes.iter().zip(labels).filter_map(|(route, size)| Some((route.label?, size)));
        let placed: Vec<_> = centres.iter().copied().zip(boxes).chain(labels).collect();
        let edges_of_column = |at: Point| {
            let members = placed.iter().filter(|(centre, _)| (centre.x - at.x).abs() < 1.0);
            let reach = members.map(|(_, size)| size.width / 2.0 + LEAD).fold(0.0, f64::max);
            [at.x - reach, at.x + reach].map(|x| Point { x, ..at })
        };
        // Arrows share a box's side in the order of their next places, so that they do not cross.
        let port = |arrow: usize, is_end: bool| {
            let owner = |arrow: usize| if is_end { arrows[arrow].1 } else { arrows[arrow].0 };
            let next = |arrow: usize| {
                let points = &routes[arrow].points;
                points[if is_end { points.len() - 2 } else { 1 }].y
            };
            let sharers = (0..arrows.len()).filter(|&other| owner(other) == owner(arrow));
            let before = sharers.clone().filter(|&other| next(other) < next(arrow)).count() as f64;
            let (centre, size, all) =
                (centres[owner(arrow)], boxes[owner(arrow)], sharers.count() as f64);
            let y =
                centre.y + (before + 0.5 - all / 2.0) * ((size.height - LEAD) / all).min(PORT_GAP);
            let side =
                Point { x: centre.x + if is_end { -size.width } else { size.width } / 2.0, y };
            [side, edges_of_column(Point { y, ..centre })[usize::from(!is_end)]]
        };
        let curve = |arrow: usize| {
            let points = &routes[arrow].points;
            let crossed = points[1..points.len() - 1].iter().copied().flat_map(edges_of_column);
            let stops = port(arrow, false).into_iter().chain(crossed);
            level_curves(stops.chain(port(arrow, true).into_iter().rev()))
        };
        let curves: Vec<_> = (0..arrows.len()).map(curve).collect();
        routes.iter_mut().zip(curves).for_each(|(route, curve)| route.points = curve);
        layout
    }

    fn transposed(mut self) -> Layout {
        let routes = self.routes.iter_mut();
        let points = routes.flat_map(|route| route.points.iter_mut().chain(&mut route.label));
        points.chain(&mut self.centres).for_each(|point| *point = point.transposed());
        Layout { size: self.size.transposed(), ..self }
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
        let options =
            LayoutOptions { nodesep: 8.0, edgesep: 2.0, ranksep: 110.0, ..Default::default() };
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
            let pulled = |point: Point, sign: f64| Point { x: point.x + sign * 60.0, ..point };
            let points = vec![start, pulled(start, leaves), pulled(end, enters), end];
            Route { points, label: None, is_secondary: parents[to] != Some(from) }
        });
        Layout { size, routes: routes.collect(), centres }
    }
}

/// Cubic curves through `stops`, which are level at each.
fn level_curves(stops: impl Iterator<Item = Point>) -> Vec<Point> {
    let mut points = Vec::<Point>::new();
    for to in stops {
        if let Some(&from) = points.last() {
            let x = from.x.midpoint(to.x);
            points.extend([Point { x, ..from }, Point { x, ..to }]);
        }
        points.push(to);
    }
    points
}

/// Runs dagre, from left to right, on arrows that are each a pair of boxes and the size of a label.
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
    dagre::layout(&mut graph, Some(LayoutOptions { rankdir: RankDir::LR, ..options }));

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
