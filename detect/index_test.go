package detect

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cachescope/cachescope/llm"
)

func TestASweepLeavesTheOtherNodesInOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for _, size := range []int{10, 1000} {
		for _, oneIn := range []int{1, 2, 50} {
			s, all := sweep{index: index{}}, make([]*node, size)
			for i := range all {
				all[i] = &node{call: &llm.Call{Start: time.Unix(int64(i), 0)}}
				s.index.add(1, all[i])
			}
			kept := slices.DeleteFunc(all, func(n *node) bool {
				gone := random.IntN(oneIn) == 0
				if gone {
					s.remove(1, n)
					s.remove(1, n) // A node can have looked up one key twice.
				}
				return gone
			})
			s.finish()
			if !slices.Equal(s.index[1], kept) || len(s.index) != min(1, len(kept)) {
				t.Errorf("without one in %d of %d nodes, %d are left and not %d", oneIn, size, len(s.index[1]), len(kept))
			}
		}
	}
}
