// Package brenier chooses an optimal transport map by cross-validation.
//
// [Fit] takes a source sample and a target sample, fits candidate maps on part of them, ranks the candidates on the rest
// by the semi-dual criterion of Vacher and Vialard (2022), and returns the best blend as a [Model], refitted on every row
// and finished so that its outputs are values that could occur.
// The cost is the squared Euclidean distance.
//
// The work uses GOMAXPROCS cores. The same input and seed give the same result on any number of them.
package brenier
