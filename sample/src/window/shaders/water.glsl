#version 100
precision highp float;

// The colour of open water, looking along a unit direction. Far things fade into it.
vec3 water(vec3 direction) {
    vec3 deep = vec3(0.004, 0.035, 0.10);
    vec3 level = vec3(0.015, 0.20, 0.36);
    vec3 shallow = vec3(0.16, 0.62, 0.78);
    vec3 color = mix(deep, level, smoothstep(-0.6, 0.05, direction.y));
    return mix(color, shallow, smoothstep(-0.1, 0.6, direction.y));
}

// Bright, shifting lines, as the waves focus the sunlight.
float caustics(vec2 at, float time) {
    at += 0.7 * sin(at.yx * 0.83 + time * vec2(0.6, 0.45));
    at += 0.35 * sin(at.yx * 1.9 - time * vec2(0.5, 0.8));
    float ridge = 1.0 - abs(sin(at.x) + sin(at.y) + sin((at.x - at.y) * 0.7)) / 3.0;
    return pow(ridge, 8.0);
}
