package loader

import (
	"context"
	"slices"
)

// Topics returns the topics that Run would load, those of other shards too. It
// asks Kafka only if there is a Filter.
func Topics(ctx context.Context, cfg Config) ([]string, error) {
	_, cfg, err := newRun(cfg)
	if err != nil || cfg.Filter == "" {
		return cfg.Topics, err
	}
	s := newSession(cfg)
	defer s.close()
	if err := s.connectKafka(ctx); err != nil {
		return nil, err
	}
	splits, err := s.kafka.Plan(ctx, cfg.Topics, cfg.Filter)
	var topics []string
	for _, sp := range splits {
		topics = append(topics, sp.Topic)
	}
	slices.Sort(topics)
	return slices.Compact(topics), err
}

// Schemas does a dry run, and returns for each topic the schema that its Parquet
// or Avro files would have after the first records, as the JSON that the target
// stores. With an Operator it is the first output's, as stored so far.
func Schemas(ctx context.Context, cfg Config) (map[string][]byte, error) {
	cfg.DryRun = true
	r, cfg, err := newRun(cfg)
	if err != nil {
		return nil, err
	}
	if r.session, err = open(ctx, cfg, withKafka); err != nil {
		return nil, err
	}
	defer r.close()
	if summary, err := r.do(ctx); summary == nil {
		return nil, err
	}
	schemas := map[string][]byte{}
	for _, t := range r.topics {
		grown, err := r.sharedSchema(r.rules, 0, t.name).current(ctx)
		if err != nil {
			return nil, err
		}
		schemas[t.name] = encode(grown.Fix())
	}
	return schemas, nil
}
