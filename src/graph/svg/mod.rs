//! A [`Picture`] as SVG, laid out by dagre.

mod layout;

use askama::Template;
use layout::{Layout, Point, Size};

use super::caption;
use super::picture::{Colours, Link, Node, Picture, PictureError};

/// Past this many arrows, their labels would hide the picture, so they become tooltips.
const MOST_LABELLED: usize = 120;
const MOST_ARROWS: usize = 3000;
/// A node's self-loops are a footnote in it, wrapped at this many letters.
const NOTE_COLUMNS: usize = 30;

const NODE_TEXT: Font = Font { letter: 7.25, line: 16.0 };
const SMALL_TEXT: Font = Font { letter: 6.05, line: 13.0 };
const PADDING: Size = Size { width: 12.0, height: 8.0 };
const MARGIN: f64 = 20.0;
const HEADING: f64 = 34.0;

/// The size of a monospaced font's cell.
struct Font {
    letter: f64,
    line: f64,
}

impl Font {
    fn measure(&self, lines: &[String]) -> Size {
        let columns =
            lines.iter().map(|line| unicode_width::UnicodeWidthStr::width(line.as_str())).max();
        Size {
            width: columns.unwrap_or(0) as f64 * self.letter,
            height: lines.len() as f64 * self.line,
        }
    }

    /// Each line with the height of its baseline, in a block that begins at `top`.
    fn set(&self, lines: &[String], top: f64) -> Vec<(i64, String)> {
        let baseline = |row: u32| (top + (f64::from(row) + 0.76) * self.line).round() as i64;
        (0..).map(baseline).zip(lines.iter().map(|line| printable(line))).collect()
    }
}

#[derive(Template)]
#[template(path = "graph/svg/picture.svg")]
struct Drawing {
    title: String,
    key: String,
    width: i64,
    height: i64,
    /// Where the layout's own top left corner goes.
    origin: Point,
    boxes: Vec<Box>,
    arrows: Vec<Arrow>,
    heads: [Colours; 4],
}

struct Box {
    id: u32,
    corner: Point,
    size: Size,
    colours: Colours,
    is_bold: bool,
    is_ringed: bool,
    is_dashed: bool,
    lines: Vec<(i64, String)>,
    notes: Vec<(i64, String)>,
    note_colour: &'static str,
}

struct Arrow {
    path: String,
    colour: &'static str,
    is_dashed: bool,
    is_faint: bool,
    tooltip: String,
    label: Option<(Point, Size)>,
    lines: Vec<(i64, String)>,
}

impl Picture<'_> {
    /// The most nodes that [`to_svg`](Self::to_svg) draws.
    pub const MOST_SVG_NODES: usize = 400;

    /// Draws the picture, with no need of Graphviz.
    pub fn to_svg(&self) -> Result<String, PictureError> {
        let (loops, links): (Vec<_>, Vec<_>) =
            self.links.iter().partition(|link| link.from == link.to);
        if self.nodes.len() > Self::MOST_SVG_NODES {
            return Err(PictureError::TooLarge(Self::MOST_SVG_NODES, "states"));
        } else if links.len() > MOST_ARROWS {
            return Err(PictureError::TooLarge(MOST_ARROWS, "arrows"));
        }
        let is_labelled = links.len() <= MOST_LABELLED;
        let mut own_loop = vec![None; self.nodes.len()];
        loops.into_iter().filter(|_| is_labelled).for_each(|link| own_loop[link.from] = Some(link));
        let mut boxes: Vec<_> =
            self.nodes.iter().zip(own_loop).map(|(node, link)| Box::new(node, link)).collect();

        let sizes: Vec<_> = boxes.iter().map(|each| each.size).collect();
        let ends: Vec<_> = links.iter().map(|link| (link.from, link.to)).collect();
        let labels: Vec<_> = links.iter().map(|link| SMALL_TEXT.measure(&link.lines)).collect();
        let layout = if is_labelled {
            Layout::routed(&sizes, &ends, &labels)
        } else {
            Layout::direct(&sizes, &ends)
        };
        for (each, centre) in boxes.iter_mut().zip(&layout.centres) {
            each.corner = centre.corner_of(each.size);
        }
        let arrows =
            links.iter().zip(layout.routes).zip(labels).map(|((link, route), size)| Arrow {
                path: route.path(),
                colour: link.share.colours().unwrap_or(Colours::PLAIN).line,
                is_dashed: link.is_action,
                is_faint: route.is_secondary,
                tooltip: printable(&link.lines.join("; ")),
                label: route.label.map(|centre| (centre.corner_of(size), size)),
                lines: if is_labelled { SMALL_TEXT.set(&link.lines, 0.0) } else { Vec::new() },
            });

        let (title, key) = (printable(&self.title), self.key(is_labelled));
        let heading = NODE_TEXT
            .measure(std::slice::from_ref(&title))
            .width
            .max(SMALL_TEXT.measure(std::slice::from_ref(&key)).width);
        let width = layout.size.width.max(heading) + 2.0 * MARGIN;
        let drawing = Drawing {
            title,
            key,
            width: width.ceil() as i64,
            height: (layout.size.height + HEADING + 2.5 * MARGIN).ceil() as i64,
            origin: Point { x: (width - layout.size.width) / 2.0, y: HEADING + 1.5 * MARGIN },
            boxes,
            arrows: arrows.collect(),
            heads: [Colours::PLAIN, Colours::GREEN, Colours::AMBER, Colours::RED],
        };
        Ok(drawing.to_string())
    }

    /// What the marks in this picture mean.
    fn key(&self, is_labelled: bool) -> String {
        let any_node = |test: fn(&Node) -> bool| self.nodes.iter().any(test);
        let parts = [
            (any_node(|node| node.is_initial), "bold: initial"),
            (any_node(|node| node.is_focus), "blue ring: the centre"),
            (any_node(|node| node.is_cut), "dashed box: has steps not shown"),
            (self.links.iter().any(|link| link.is_action), "dashed arrow: action"),
            (
                is_labelled && self.links.iter().any(|link| link.from == link.to),
                "↻ stays in the box",
            ),
            (
                any_node(|node| node.share.colours().is_some()),
                "green: covered, amber: in part, red: not",
            ),
            (!is_labelled, "point at an arrow for its calls"),
        ];
        parts
            .iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, text)| *text)
            .collect::<Vec<_>>()
            .join(" · ")
    }
}

impl Box {
    fn new(node: &Node, own_loop: Option<&Link>) -> Box {
        let mut notes: Vec<String> = Vec::new();
        for name in own_loop.iter().flat_map(|link| &link.lines) {
            match notes.last_mut() {
                Some(line) if line.len() + name.len() <= NOTE_COLUMNS => {
                    *line += &format!(", {name}")
                }
                Some(_) => notes.push(format!("  {name}")),
                None => notes.push(format!("↻ {name}")),
            }
        }
        let (text, footnote) = (NODE_TEXT.measure(&node.lines), SMALL_TEXT.measure(&notes));
        let width = text.width.max(footnote.width) + 2.0 * PADDING.width;
        Box {
            id: node.id.0,
            corner: Point::default(),
            size: Size {
                width: width.round(),
                height: text.height + footnote.height + 2.0 * PADDING.height,
            },
            colours: node.colours().unwrap_or(Colours::PLAIN),
            is_bold: node.is_initial,
            is_ringed: node.is_focus,
            is_dashed: node.is_cut,
            lines: NODE_TEXT.set(&node.lines, PADDING.height),
            notes: SMALL_TEXT.set(&notes, PADDING.height + text.height + 1.0),
            note_colour: own_loop
                .and_then(|link| link.share.colours())
                .unwrap_or(Colours::PLAIN)
                .line,
        }
    }
}

fn printable(text: &str) -> String {
    text.chars().map(caption::printable).collect()
}
