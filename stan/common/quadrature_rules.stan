// Defines the nodes and the weights of each rule, padded to the length of the longest.
array[n_rules] int n_nodes;
matrix[n_rules, 2 * max(nodes_per_side) + 1] nodes;
matrix[2 * max(nodes_per_side) + 1, n_rules] weights;
for (rule in 1:n_rules) {
  n_nodes[rule] = 2 * nodes_per_side[rule] + 1;
  nodes[rule, 1:n_nodes[rule]] = linspaced_row_vector(n_nodes[rule], -node_range, node_range);
  weights[1:n_nodes[rule], rule] = softmax(-0.5 * square(nodes[rule, 1:n_nodes[rule]]'));
}
