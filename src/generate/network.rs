//! A bare directed graph with a root, which is all that planning a route needs to know.

use crate::coverage::id;

id! {
    /// A place that a tester can be in.
    Node
}
id! {
    /// One call from one [`Node`].
    Move
}

/// Where every scenario starts, and where a reset leads.
pub(super) const ROOT: Node = Node(0);

/// Nodes and moves, with a tree of shortest paths from [`ROOT`].
pub(super) struct Network {
    first_move: Vec<u32>,
    /// Each move's source and target, which are mostly wanted together.
    ends: Vec<(Node, Node)>,
    arrival: Vec<Move>,
    depth: Vec<u32>,
    by_depth: Vec<Node>,
}

impl Network {
    /// Builds a network from its moves, which must be in order of their source.
    pub fn new(nodes: usize, moves: impl IntoIterator<Item = (Node, Node)>) -> Network {
        let ends: Vec<(Node, Node)> = moves.into_iter().collect();
        let mut first_move = vec![0; nodes + 1];
        ends.iter().for_each(|(node, _)| first_move[node.0 as usize + 1] += 1);
        (0..nodes).for_each(|node| first_move[node + 1] += first_move[node]);
        let (arrival, depth) = (vec![Move(0); nodes], vec![u32::MAX; nodes]);
        let mut network = Network { first_move, ends, arrival, depth, by_depth: vec![ROOT] };
        network.grow_tree();
        network
    }

    fn grow_tree(&mut self) {
        self.depth[ROOT] = 0;
        let mut next = 0;
        while let Some(&node) = self.by_depth.get(next) {
            next += 1;
            for step in self.moves(node) {
                let to = self.to(step);
                if self.depth[to] == u32::MAX {
                    self.depth[to] = self.depth[node] + 1;
                    self.arrival[to] = step;
                    self.by_depth.push(to);
                }
            }
        }
    }

    pub fn node_count(&self) -> usize {
        self.depth.len()
    }

    pub fn move_count(&self) -> usize {
        self.ends.len()
    }

    /// The nodes that can be reached, nearest first.
    pub fn nodes(&self) -> &[Node] {
        &self.by_depth
    }

    pub fn moves(&self, node: Node) -> impl ExactSizeIterator<Item = Move> + Clone + use<> {
        let index = node.0 as usize;
        (self.first_move[index]..self.first_move[index + 1]).map(Move)
    }

    pub fn nth_move(&self, node: Node, index: u32) -> Option<Move> {
        let step = self.first_move[node] + index;
        (step < self.first_move[node.0 as usize + 1]).then_some(Move(step))
    }

    /// The moves that fit in a scenario of `max_length` calls, nearest first.
    pub fn moves_within(&self, max_length: usize) -> impl Iterator<Item = Move> {
        let near = self.by_depth.iter().take_while(move |&&node| self.depth(node) < max_length);
        near.flat_map(|&node| self.moves(node))
    }

    pub fn from(&self, step: Move) -> Node {
        self.ends[step].0
    }

    pub fn to(&self, step: Move) -> Node {
        self.ends[step].1
    }

    pub fn is_loop(&self, step: Move) -> bool {
        self.ends[step].0 == self.ends[step].1
    }

    pub fn depth(&self, node: Node) -> usize {
        self.depth[node] as usize
    }

    /// The last move of the shortest path to `node`.
    pub fn arrival(&self, node: Node) -> Option<Move> {
        (node != ROOT).then(|| self.arrival[node])
    }

    /// The shortest path to `node`.
    pub fn path_to(&self, node: Node) -> Vec<Move> {
        let back = std::iter::successors(self.arrival(node), |&step| self.arrival(self.from(step)));
        let mut path: Vec<Move> = back.collect();
        path.reverse();
        path
    }
}

/// A breadth-first search that gives up early, and keeps its buffers between uses.
pub(super) struct NearbySearch {
    seen_in: Vec<u32>,
    round: u32,
    /// Each node reached, with its distance, the move to it and the index of the node before.
    queue: Vec<(Node, usize, Move, usize)>,
}

impl NearbySearch {
    /// Keeps each search's cost constant, so that planning stays linear.
    const MAX_NODES: usize = 128;

    pub fn new(network: &Network) -> NearbySearch {
        NearbySearch { seen_in: vec![0; network.node_count()], round: 0, queue: Vec::new() }
    }

    /// The shortest path of at most `max_moves` from `start` to a node where `look` finds something.
    pub fn find<T>(
        &mut self,
        network: &Network,
        start: Node,
        max_moves: usize,
        mut look: impl FnMut(Node) -> Option<T>,
    ) -> Option<(Vec<Move>, T)> {
        self.round += 1;
        self.seen_in[start] = self.round;
        self.queue.clear();
        self.queue.push((start, 0, Move(0), 0));
        let mut index = 0;
        while let Some(&(node, distance, ..)) = self.queue.get(index) {
            if let Some(found) = look(node) {
                return Some((self.path_to(index), found));
            }
            if distance < max_moves && self.queue.len() < Self::MAX_NODES {
                for step in network.moves(node).take(Self::MAX_NODES * 4) {
                    let to = network.to(step);
                    if std::mem::replace(&mut self.seen_in[to], self.round) != self.round {
                        self.queue.push((to, distance + 1, step, index));
                    }
                }
            }
            index += 1;
        }
        None
    }

    fn path_to(&self, mut index: usize) -> Vec<Move> {
        let mut path = vec![Move(0); self.queue[index].1];
        for slot in path.iter_mut().rev() {
            (_, _, *slot, index) = self.queue[index];
        }
        path
    }
}
