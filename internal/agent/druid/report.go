package druid

import (
	"context"
	"net/url"
)

// A Report is what a task that has ended says of its rows.
type Report struct {
	// Counted says that Druid gave the numbers.
	Counted bool
	// Outside counts those that it dropped because of their time.
	Kept, Outside int64
	// BadRow describes the first that it could not parse.
	BadRow string
}

// Report is best effort: Druid keeps reports with its task logs, if it keeps those.
func (c *Client) Report(ctx context.Context, id string) (r Report) {
	type stats struct {
		BuildSegments *struct{ Processed, ProcessedWithError, ThrownAway int64 }
	}
	var reply struct {
		IngestionStatsAndErrors struct {
			Payload struct {
				UnparseableEvents map[string][]struct{ Details []string } // by phase
				RowStats          struct {
					stats
					Totals stats // of a task with subtasks
				}
			}
		}
	}
	if c.call(ctx, &c.overlord, indexer+"task/"+url.PathEscape(id)+"/reports", nil, &reply) != nil {
		return r
	}
	payload := reply.IngestionStatsAndErrors.Payload
	for _, s := range []stats{payload.RowStats.stats, payload.RowStats.Totals} {
		if n := s.BuildSegments; n != nil {
			r.Counted, r.Kept, r.Outside = true, r.Kept+n.Processed+n.ProcessedWithError, r.Outside+n.ThrownAway
		}
	}
	for _, events := range payload.UnparseableEvents {
		if len(events) > 0 && len(events[0].Details) > 0 {
			r.BadRow = events[0].Details[0]
		}
	}
	return r
}
