//! The terms that name a window of time.

use super::literal::duration;
use super::writer::Writer;
use crate::{Field, WindowInput, WindowShape, Windowing};

impl Writer<'_> {
    /// `TUMBLE(time_col=[ts], size=[10 min])`, over the fields of the `input`.
    pub(super) fn window(&mut self, key: &str, windowing: &Windowing, input: &[Field]) {
        let name = |place: usize| input.get(place).map_or("$slice_end", |field| &field.name).to_owned();
        let mut parts = match windowing.by {
            WindowInput::Time(time) => vec![("time_col", name(time))],
            WindowInput::Bounds { start, end } => vec![("win_start", name(start)), ("win_end", name(end))],
            WindowInput::End(end) if name(end) == "$window_end" => vec![("win_end", name(end))],
            WindowInput::End(end) => vec![("slice_end", name(end))],
        };
        let (function, lengths, offset) = match windowing.window.shape {
            WindowShape::Tumble { size, offset } => ("TUMBLE", vec![("size", size)], offset),
            WindowShape::Hop { slide, size, offset } => ("HOP", vec![("size", size), ("slide", slide)], offset),
            WindowShape::Cumulate { step, size, offset } => {
                ("CUMULATE", vec![("max_size", size), ("step", step)], offset)
            }
            WindowShape::Session { gap, .. } => ("SESSION", vec![("gap", gap)], None),
        };
        let lengths = lengths.into_iter().chain(offset.map(|offset| ("offset", offset)));
        parts.extend(lengths.map(|(key, millis)| (key, duration(millis))));
        if let WindowShape::Session { partition_by, .. } = &windowing.window.shape
            && !partition_by.is_empty()
        {
            parts.push(("partition keys", partition_by.join(", ")));
        }
        self.term(key, |writer| {
            writer.prefix(function, parts, |writer, (key, value)| writer.put(&format!("{key}=[{value}]")))
        });
    }

    /// `TumblingGroupWindow('w$, ts, 3600000)`
    pub(super) fn group_window(&mut self, windowing: &Windowing, input: &[Field]) {
        let (WindowInput::Time(time) | WindowInput::Bounds { end: time, .. } | WindowInput::End(time)) = windowing.by;
        let (kind, lengths) = match windowing.window.shape {
            WindowShape::Tumble { size, .. } => ("Tumbling", size.to_string()),
            WindowShape::Hop { slide, size, .. } | WindowShape::Cumulate { step: slide, size, .. } => {
                ("Sliding", format!("{size}, {slide}"))
            }
            WindowShape::Session { gap, .. } => ("Session", gap.to_string()),
        };
        self.plain("window", format_args!("{kind}GroupWindow('w$, {}, {lengths})", input[time].name));
    }
}
