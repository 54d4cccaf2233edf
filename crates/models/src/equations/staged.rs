//! The operations that are quicker on a column in several short loops, or in a special case, than lane by lane.

use motes_core::math::angles::sincs;
use motes_core::math::lanes::{Column, lanes};
use motes_core::math::{
    atan2_each, exp_each, ln, ln_each, normal_log_density, sqrt, student_t_log_density, wrap_angle,
};

use super::operation::Operand::Scalar;
use super::operation::{Operand, Operation};

/// A distribution with a standard deviation under this has nothing left to wrap round the circle.
pub(super) const NARROW: f64 = 0.5;

/// Returns false if it has no such form for these operands. What `room` held is lost.
#[inline(always)]
pub(super) fn apply(
    operation: Operation,
    operands: [Operand; 3],
    out: &mut Column,
    room: &mut [Column; 2],
    len: usize,
) -> bool {
    match (operation, operands) {
        (Operation::Sinc, [Operand::Column(angles), ..]) => sincs(angles, out, len),
        (Operation::Atan2, [Operand::Column(y), Operand::Column(x), _]) => {
            atan2_each(y, x, out, &mut room[0], len)
        }
        (Operation::Exp, [Operand::Column(powers), ..]) => exp_each(
            #[inline(always)]
            |lane| powers[lane],
            #[inline(always)]
            |_, value| value,
            out,
            &mut room[0],
            len,
        ),
        (Operation::Ln, [value, ..]) => {
            value.copy_to(out, len);
            ln_each(out, room, len);
        }
        (Operation::NormalDensityOfLogSd, [miss, Operand::Column(log_sds), _]) => {
            let [room, misses] = room;
            let misses = match miss {
                Operand::Column(misses) => misses,
                Scalar(_) => {
                    miss.copy_to(misses, len);
                    misses
                }
            };
            exp_each(
                #[inline(always)]
                |lane| -log_sds[lane],
                #[inline(always)]
                |lane, factor| normal_log_density(misses[lane] * factor, 0.0, 1.0) - log_sds[lane],
                out,
                room,
                len,
            );
        }
        (Operation::StudentDensity, [Operand::Column(misses), Scalar(scale), Scalar(degrees)]) => {
            for lane in lanes(len) {
                let z = misses[lane] * (1.0 / scale);
                out[lane] = 1.0 + z * z * (1.0 / degrees);
            }
            ln_each(out, room, len);
            let peak = student_peak(scale, degrees);
            lanes(len).for_each(|lane| out[lane] = peak - 0.5 * (degrees + 1.0) * out[lane]);
        }
        (Operation::StudentDensity, [misses, Operand::Column(scales), Scalar(degrees)]) => {
            misses.copy_to(out, len);
            let peak = student_peak(1.0, degrees);
            for lane in lanes(len) {
                let z = out[lane] * (1.0 / scales[lane]);
                out[lane] = peak
                    - ln(scales[lane])
                    - 0.5 * (degrees + 1.0) * ln(1.0 + z * z * (1.0 / degrees));
            }
        }
        (Operation::Length, [Operand::Column(a), Operand::Column(b), _]) => {
            for lane in lanes(len) {
                out[lane] = sqrt(a[lane] * a[lane] + b[lane] * b[lane]);
            }
        }
        (Operation::NormalDensityAbout, [Scalar(value), Operand::Column(means), Scalar(sd)]) => {
            for lane in lanes(len) {
                out[lane] = normal_log_density(value, means[lane], sd);
            }
        }
        (Operation::WrappedDensityAbout, [Scalar(value), Operand::Column(means), Scalar(sd)]) => {
            for lane in lanes(len) {
                out[lane] = normal_log_density(wrap_angle(value - means[lane]), 0.0, sd);
            }
        }
        (Operation::WrappedDensity, [Operand::Column(misses), Scalar(sd @ ..NARROW), _]) => {
            for lane in lanes(len) {
                out[lane] = normal_log_density(wrap_angle(misses[lane]), 0.0, sd);
            }
        }
        _ => return false,
    }
    true
}

#[inline(never)]
fn student_peak(scale: f64, degrees: f64) -> f64 {
    student_t_log_density(0.0, 0.0, scale, degrees)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_has_the_bits_of_the_operation_on_one_number() {
        let odd = [
            0.0,
            -0.0,
            f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
            1e-310,
            709.9,
            -745.5,
            1.0,
            -1.0,
        ];
        let column = |rate: f64| -> Column {
            core::array::from_fn(|lane| {
                if lane < 100 {
                    odd[(lane as f64 * rate) as usize % 10]
                } else {
                    30.0 * (lane as f64 * rate).sin()
                }
            })
        };
        let (a, b, mut out, mut room) = (column(1.0), column(0.1), column(0.0), [column(0.0); 2]);
        use Operation::{Atan2, Exp, Length, Ln, NormalDensityOfLogSd, Sinc, StudentDensity};
        for operation in [Sinc, Atan2, Exp, Length, Ln, NormalDensityOfLogSd, StudentDensity] {
            let is_shared = operation == StudentDensity;
            let operands = [
                Operand::Column(&a),
                if is_shared { Scalar(0.3) } else { Operand::Column(&b) },
                Scalar(4.0),
            ];
            assert!(apply(operation, operands, &mut out, &mut room, a.len()));
            for (lane, own) in out.iter().enumerate() {
                let exact =
                    operation.apply([a[lane], if is_shared { 0.3 } else { b[lane] }, 4.0], &[]);
                assert!(
                    own.to_bits() == exact.to_bits() || own.is_nan() && exact.is_nan(),
                    "{operation:?} at {lane}"
                );
            }
        }
    }
}
