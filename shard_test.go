package brenier_test

import (
	"testing"

	"brenier.example/brenier"
	. "brenier.example/brenier/internal/testkit"
)

func TestShardsGiveTheLocalLeaderboard(t *testing.T) {
	x, y, _, _ := known("skewed", 150, 2, 1)
	source, target := brenier.Sample{Points: x}, brenier.Sample{Points: y}
	options := brenier.Options{
		Candidates: []string{"gaussian:covariance=full,isotropic", "sinkhorn", "ssnb:l=0.5:L=3", "icnn:recipe=smooth:steps=30", "stack"},
		Folds:      2,
		Tolerance:  1e-6,
	}
	local := fit(t, x, y, options).Leaderboard
	options.Workdir = t.TempDir()
	for shard := range 3 {
		pending, total, err := brenier.PendingShards(source, target, options)
		if err != nil || total != 18 || len(pending) != 18-6*shard {
			t.Fatalf("before shard %d, %d of %d fits are pending: %v", shard, len(pending), total, err)
		}
		Must(brenier.FitShard(t.Context(), source, target, options, shard, 3))
	}
	gathered := fit(t, x, y, options).Leaderboard
	if gathered.Selected != local.Selected || len(gathered.Candidates) != len(local.Candidates) {
		t.Fatalf("got %+v, want %+v", gathered, local)
	}
	for _, c := range local.Candidates {
		Close(t, c.ID, []float64{*candidate(t, gathered, c.ID).Score}, []float64{*c.Score}, 1e-4)
	}
}
