// A dense symmetric matrix becomes a band with the same spectrum, and a band gives the entropy.
#pragma once

#include <vector>

#include "entropy/team.hpp"
#include "entropy/tiles.hpp"

namespace neuralphy {

// The data of a band of width kTile; see BandView. Destroys `gram`. Unless `whole_spectrum`, the
// smallest eigenvalues are kept only as well as orders of 1 and above need them.
std::vector<double> reduce_to_band(TiledMatrix<double>& gram, bool whole_spectrum, Team& team);

// The entropy in bits of a band of width 1 or kTile, scaled to unit trace.
double band_entropy(BandView band, Order order, Team& team);

}  // namespace neuralphy
