// Package property holds only tests: random nested arrays, built and judged by
// arrow-go, must survive every path through the library. The seed is fixed;
// -rapid.seed and -rapid.checks explore further.
package property
