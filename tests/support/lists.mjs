/** The list of `make(0)` to `make(count - 1)`. */
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
