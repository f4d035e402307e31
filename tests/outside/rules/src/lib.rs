pub const KNOTS: f32 = 1.0;
