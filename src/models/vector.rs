//! A text's meaning, as a direction.

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};

/// One signed byte for each dimension, as sqlite-vec's `int8` has it. Only the direction counts, so each is scaled to
/// use the whole range.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Vector(Vec<u8>);

impl Vector {
    pub fn towards(direction: &[f32]) -> Self {
        let largest = direction.iter().fold(f32::MIN_POSITIVE, |largest, part| largest.max(part.abs()));
        Self(direction.iter().map(|part| (part / largest * 127.0).round() as i8 as u8).collect())
    }

    /// What the vectors have in common, each counting for its weight. `None` if there are none.
    pub fn mean(weighted: &[(Self, f32)]) -> Option<Self> {
        let mut sum = vec![0.0; weighted.first()?.0.width()];
        for (vector, weight) in weighted {
            let scale = weight / length(&vector.0);
            for (sum, part) in sum.iter_mut().zip(&vector.0) {
                *sum += scale * f32::from(*part as i8);
            }
        }
        Some(Self::towards(&sum))
    }

    pub fn width(&self) -> usize {
        self.0.len()
    }

    pub fn cosine(&self, other: impl AsRef<[u8]>) -> f32 {
        dot(&self.0, other.as_ref()) / (length(&self.0) * length(other.as_ref()))
    }
}

fn dot(a: &[u8], b: &[u8]) -> f32 {
    a.iter().zip(b).map(|(a, b)| i32::from(*a as i8) * i32::from(*b as i8)).sum::<i32>() as f32
}

fn length(bytes: &[u8]) -> f32 {
    dot(bytes, bytes).sqrt().max(1.0)
}

impl AsRef<[u8]> for Vector {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl ToSql for Vector {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(to)
    }
}

impl FromSql for Vector {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Vec::column_result(value).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_direction_counts() {
        let east = Vector::towards(&[0.001, 0.0]);
        let north = Vector::towards(&[0.0, 9.0]);
        assert_eq!(east.cosine(Vector::towards(&[-5.0, 0.0])), -1.0);
        assert_eq!(east.cosine(Vector::towards(&[0.0, 0.0])), 0.0);
        assert_eq!(Vector::mean(&[(east, 2.0), (north, 1.0)]), Some(Vector::towards(&[2.0, 1.0])));
    }
}
