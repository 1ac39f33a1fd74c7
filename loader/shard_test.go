package loader

import (
	"errors"
	"fmt"
	"slices"
	"testing"
)

func TestShardsShareEachTopicEvenly(t *testing.T) {
	for count := 1; count <= 9; count++ {
		for topic := range 20 {
			sizes := make([]int, count)
			for partition := range int32(31) {
				owners := 0
				for i := range count {
					if (Shard{i, count}).has(fmt.Sprint("topic", topic), partition) {
						owners, sizes[i] = owners+1, sizes[i]+1
					}
				}
				if owners != 1 {
					t.Fatalf("topic%d/%d is in %d of %d shards", topic, partition, owners, count)
				}
			}
			if slices.Max(sizes)-slices.Min(sizes) > 1 {
				t.Fatalf("topic%d is shared as %v", topic, sizes)
			}
		}
	}
}

// FNV-1a of "a" is 0xe40c292c and of "foobar" 0xbf9cf968, by its authors' test vectors.
func TestShardsAreTheSameInEveryRelease(t *testing.T) {
	if !(Shard{(0xe40c292c + 3) % 7, 7}).has("a", 3) || !(Shard{0xbf9cf968 % 1000, 1000}).has("foobar", 0) {
		t.Error("a partition has moved to another shard")
	}
}

func FuzzShard(f *testing.F) {
	for _, text := range []string{"0/4", " 3 / 4", "4/4", "-1/4", "0/0", "1", "", "1/2/3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var s, again Shard
		if err := s.Set(text); err != nil {
			if !errors.Is(err, ErrUsage) {
				t.Fatalf("%q: %v is not a usage error", text, err)
			}
		} else if s.Index < 0 || s.Index >= s.Count || again.Set(s.String()) != nil || again != s {
			t.Fatalf("%q gave %v, and then %v", text, s, again)
		}
	})
}
