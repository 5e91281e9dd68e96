package brenier

import (
	"context"
	"fmt"

	"brenier.example/brenier/internal/selection"
)

// Fit fits the candidates, ranks them on held-out rows, and returns the best map. The model's Leaderboard has the ranking.
// One candidate's failure does not end the run; if none finishes, the error is a [*NoWinnerError].
func Fit(ctx context.Context, source, target Sample, options Options) (*Model, error) {
	request, err := options.request(source, target)
	if err != nil {
		return nil, err
	}
	outcome, err := selection.Run(ctx, request)
	if err != nil {
		return nil, err
	}
	model := newModel(outcome.Winner)
	model.candidates = outcome.Candidates
	return model, nil
}

// PendingShards cuts a call of [Fit] into as many shards as there are fits, and lists those not yet in the work directory.
func PendingShards(source, target Sample, options Options) (pending []int, shards int, err error) {
	all, err := options.shards(context.Background(), source, target)
	if err != nil {
		return nil, 0, err
	}
	pending, err = all.Pending(context.Background())
	return pending, all.Count(), err
}

// FitShard does one share of the fitting for a call of [Fit] with the same arguments, and leaves it in the work directory.
// Shards may be numbered from 0 or from 1. It returns how many of the shard's fits succeeded; Fit repeats and reports the rest.
func FitShard(ctx context.Context, source, target Sample, options Options, index, shards int) (done int, err error) {
	if shards < 1 || index < 0 || index > shards {
		return 0, fmt.Errorf("there is no shard %d of %d", index, shards)
	}
	all, err := options.shards(ctx, source, target)
	if err != nil {
		return 0, err
	}
	return all.Fit(ctx, func(number int) bool { return number%shards == index%shards })
}

func (o *Options) shards(ctx context.Context, source, target Sample) (selection.Shards, error) {
	request, err := o.request(source, target)
	if err != nil {
		return selection.Shards{}, err
	}
	return selection.NewShards(ctx, request)
}
