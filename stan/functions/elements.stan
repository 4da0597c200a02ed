/** Return values[index]. In a loop, that expression would revert the program to scalar autodiff. */
real get_element(vector values, int index) {
  return sum(values[index:index]);
}

/** Return the elementwise product of values[indices[1]], values[indices[2]] and so on. */
vector multiply_elements(vector values, array[,] int indices) {
  vector[size(indices[1])] product = values[indices[1]];
  for (i in 2:size(indices)) {
    product = product .* values[indices[i]];
  }
  return product;
}
