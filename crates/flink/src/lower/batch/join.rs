//! Hash joins and nested loops, and which side each keeps in memory.

use plansight_base::Result;
use plansight_plan::JoinKind;

use super::Batch;
use crate::show::Cost;
use crate::{Algorithm, Distribution, Kind, OperatorId};

/// The default of `table.optimizer.join.broadcast-threshold`.
const MOST_BROADCAST_BYTES: f64 = 1024.0 * 1024.0;
/// Up to so many rows, Flink's costs prefer a loop to a hash table.
const MOST_LOOPED_ROWS: f64 = 8.0;

impl Batch<'_, '_> {
    /// The inputs as the join needs them, and its algorithm.
    pub(super) fn join(
        &mut self,
        kind: JoinKind,
        keys: &[(usize, usize)],
        mut inputs: [OperatorId; 2],
        sizes: [Cost; 2],
    ) -> Result<([OperatorId; 2], Algorithm)> {
        let smaller = match kind {
            JoinKind::Semi | JoinKind::Anti => usize::from(sizes[1].bytes <= sizes[0].bytes),
            _ => usize::from(sizes[1].bytes < sizes[0].bytes),
        };
        // No task could tell that a row has no match if every task had that row.
        let copied = match kind {
            JoinKind::Inner => {
                Some([1, 0].into_iter().find(|&it| self.layout(inputs[it]).has_one_row).unwrap_or(smaller))
            }
            JoinKind::Right => Some(0),
            JoinKind::Full => None,
            _ => Some(1),
        };
        let loops = keys.is_empty() || sizes.iter().any(|size| size.rows <= MOST_LOOPED_ROWS);
        if let Some(build) = copied.filter(|&side| loops || sizes[side].bytes <= MOST_BROADCAST_BYTES) {
            let has_one_row = self.layout(inputs[build]).has_one_row;
            inputs[build] = self.lowering.pass(Kind::Exchange(Distribution::Broadcast), inputs[build])?;
            let algorithm =
                if loops { Algorithm::NestedLoop { build, has_one_row } } else { Algorithm::HashJoin { build } };
            return Ok((inputs, algorithm));
        }
        if loops {
            let inputs = [self.gathered(inputs[0], &[])?, self.gathered(inputs[1], &[])?];
            return Ok((inputs, Algorithm::NestedLoop { build: smaller, has_one_row: false }));
        }
        let (left, right): (Vec<_>, Vec<_>) = keys.iter().copied().unzip();
        for (input, keys) in inputs.iter_mut().zip([left, right]) {
            // Both sides must hash the same values in the same order, so a part of the keys is not enough.
            if !self.layout(*input).hashes.contains(&keys) {
                *input = self.lowering.exchange(*input, &keys)?;
            }
        }
        Ok((inputs, Algorithm::HashJoin { build: smaller }))
    }
}
