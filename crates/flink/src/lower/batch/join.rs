//! Hash joins, merge joins and nested loops, and which side each keeps in memory.

use plansight_analyzer::Advice;
use plansight_base::Result;
use plansight_plan::JoinKind;

use super::Batch;
use crate::cost::Cost;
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
        hints: &[(usize, Advice)],
    ) -> Result<([OperatorId; 2], Algorithm)> {
        let smaller = match kind {
            JoinKind::Semi | JoinKind::Anti => usize::from(sizes[1].bytes <= sizes[0].bytes),
            _ => usize::from(sizes[1].bytes < sizes[0].bytes),
        };
        // No task could tell that a row has no match if every task had that row.
        let can_copy = |side: usize| match kind {
            JoinKind::Inner => true,
            JoinKind::Right => side == 0,
            JoinKind::Full => false,
            _ => side == 1,
        };
        // The first hint that the join can follow wins.
        let hint = hints.iter().find(|(side, advice)| match advice {
            Advice::Broadcast => can_copy(*side) && !keys.is_empty(),
            Advice::ShuffleHash | Advice::ShuffleMerge => !keys.is_empty(),
            Advice::NestedLoop => true,
            Advice::StateTtl(_) => false,
        });
        let one_row = [1, 0].into_iter().find(|&it| self.layout(inputs[it]).has_one_row);
        let preferred = hint.map(|(side, _)| *side).or(one_row).unwrap_or(smaller);
        let copied = [preferred, 1 - preferred].into_iter().find(|&side| can_copy(side));
        let (loops, copies) = match hint {
            Some((_, advice)) => {
                (*advice == Advice::NestedLoop, matches!(advice, Advice::Broadcast | Advice::NestedLoop))
            }
            None => {
                let loops = keys.is_empty() || sizes.iter().any(|size| size.rows <= MOST_LOOPED_ROWS);
                (loops, loops || copied.is_some_and(|side| sizes[side].bytes <= MOST_BROADCAST_BYTES))
            }
        };
        if let Some(build) = copied.filter(|_| copies) {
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
        Ok((
            inputs,
            match hint {
                Some((_, Advice::ShuffleMerge)) => Algorithm::SortMergeJoin,
                Some(&(build, _)) => Algorithm::HashJoin { build },
                None => Algorithm::HashJoin { build: smaller },
            },
        ))
    }
}
